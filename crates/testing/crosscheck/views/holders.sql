SELECT token, count(*) AS holders FROM balances WHERE balance > 0::BIGNUM GROUP BY token
