-- Few ways to join, so all are weighed.
SELECT count(*) FROM t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16, t17,
  t18, t19, t20
WHERE t1.next = t2.id AND t2.next = t3.id AND t3.next = t4.id AND t4.next = t5.id AND
  t5.next = t6.id AND t6.next = t7.id AND t7.next = t8.id AND t8.next = t9.id AND t9.next = t10.id
  AND t10.next = t11.id AND t11.next = t12.id AND t12.next = t13.id AND t13.next = t14.id AND
  t14.next = t15.id AND t15.next = t16.id AND t16.next = t17.id AND t17.next = t18.id AND
  t18.next = t19.id AND t19.next = t20.id AND t7.x = 2 AND t7.y = 2;
