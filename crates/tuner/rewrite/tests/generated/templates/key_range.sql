-- The rule needs a large table and a small one, so each statement joins several.

@keeps(a) := {6~#a.i {>=|<>} {0|1|@int}|#a.b|2~@pred(#a)};
@mostly_inner := {8~JOIN|@join};

SELECT x.id, a.i FROM child x @mostly_inner parent a ON a.id = x.{k|id} @mostly_inner sibling b ON b.id = x.{j|i|id} {3~|AND @keeps(b)} WHERE @keeps(a) AND @keeps(b) AND @keeps(x);
SELECT a.id, count(*) AS c FROM parent a @mostly_inner child x ON x.k = a.id @mostly_inner grandchild y ON y.k = a.id {3~|AND @keeps(a)} @mostly_inner sibling z ON z.id = a.id WHERE @keeps(a) AND @keeps(z) GROUP BY a.id;
SELECT x.id, y.id AS c FROM parent a, sibling x, child y WHERE x.id = a.id AND y.{k|id} = a.id AND @keeps(a) AND @keeps(x) AND @keeps(y);
