SELECT receiver FROM amounts EXCEPT SELECT sender FROM amounts
