SELECT holder, min(block) AS first_block, max(block) AS last_block FROM movements GROUP BY holder
