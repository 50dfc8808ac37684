SELECT from_address, to_address, sum(value::BIGNUM) FROM transfers GROUP BY ALL;
