SELECT token, holder, sum(change) AS balance FROM movements GROUP BY token, holder
