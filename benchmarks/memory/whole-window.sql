SELECT from_address, to_address, count(*) OVER () FROM transfers;
