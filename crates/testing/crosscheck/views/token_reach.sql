SELECT token, count(DISTINCT receiver) AS receivers FROM amounts GROUP BY token
