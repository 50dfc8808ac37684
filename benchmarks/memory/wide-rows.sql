SELECT repeat('A', 100000 + n % 2) FROM generate_series(1, 8000) t(n);
