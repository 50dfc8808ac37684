SELECT count(DISTINCT from_address), count(DISTINCT to_address) FROM transfers;
