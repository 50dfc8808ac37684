-- One key throughout, so any two tables can be joined.
SELECT count(*) FROM t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16, t17,
  t18, t19, t20
WHERE t1.id = t2.id AND t1.id = t3.id AND t1.id = t4.id AND t1.id = t5.id AND t1.id = t6.id AND
  t1.id = t7.id AND t1.id = t8.id AND t1.id = t9.id AND t1.id = t10.id AND t1.id = t11.id AND
  t1.id = t12.id AND t1.id = t13.id AND t1.id = t14.id AND t1.id = t15.id AND t1.id = t16.id AND
  t1.id = t17.id AND t1.id = t18.id AND t1.id = t19.id AND t1.id = t20.id AND t7.x = 2 AND t7.y = 2;
