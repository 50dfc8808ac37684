-- Half a million connected sets.
SELECT count(*) FROM hub, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16,
  t17, t18, t19
WHERE hub.k1 = t1.id AND hub.k2 = t2.id AND hub.k3 = t3.id AND hub.k4 = t4.id AND hub.k5 = t5.id AND
  hub.k6 = t6.id AND hub.k7 = t7.id AND hub.k8 = t8.id AND hub.k9 = t9.id AND hub.k10 = t10.id AND
  hub.k11 = t11.id AND hub.k12 = t12.id AND hub.k13 = t13.id AND hub.k14 = t14.id AND
  hub.k15 = t15.id AND hub.k16 = t16.id AND hub.k17 = t17.id AND hub.k18 = t18.id AND
  hub.k19 = t19.id AND t7.x = 2 AND t7.y = 2;
