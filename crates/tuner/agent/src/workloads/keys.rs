//! The keys along which tables join: declared ones, given ones, and those that names suggest.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::catalog::{TableSchema, TypeFamily};

/// Positions in the list of tables, and in their columns.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Link {
    pub tables: [usize; 2],
    pub columns: Vec<[usize; 2]>,
}

impl Link {
    fn reversed(&self) -> Link {
        let columns = self.columns.iter().map(|&[here, there]| [there, here]).collect();
        Link { tables: [self.tables[1], self.tables[0]], columns }
    }
}

/// Each comes in both directions. `given` are written `a.x=b.y`.
pub(super) fn links(tables: &[TableSchema], given: &[String]) -> Result<Vec<Link>, Problem> {
    let declared = declared(tables).collect_vec();
    let is_declared = |link: &Link| {
        let starts = |it: &Link| it.columns.iter().any(|pair| pair[0] == link.columns[0][0]);
        declared.iter().any(|it| it.tables[0] == link.tables[0] && starts(it))
    };
    let suggested = suggested(tables).into_iter().filter(|link| !is_declared(link)).collect_vec();
    let given: Vec<Link> = given.iter().map(|text| parse(tables, text)).try_collect()?;
    let all = [declared, suggested, given].into_iter().flatten();
    let between_two = all.filter(|link| link.tables[0] != link.tables[1]);
    Ok(between_two.flat_map(|link| [link.reversed(), link]).unique().collect())
}

pub(super) fn find_table(tables: &[TableSchema], name: &str) -> Result<usize, Problem> {
    let exact = tables.iter().position(|table| table.sql_name == name);
    exact.or_else(|| tables.iter().position(|table| table.name == name)).ok_or_else(|| {
        let known = tables.iter().take(50).map(|table| &table.sql_name).join(", ");
        Problem::new(
            format!("there is no table {name} to draw from"),
            format!("use one of {known}"),
        )
    })
}

fn find_column(table: &TableSchema, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| column.name == name || column.sql_name == name)
}

fn declared(tables: &[TableSchema]) -> impl Iterator<Item = Link> {
    let keys = tables
        .iter()
        .enumerate()
        .flat_map(|(at, it)| it.foreign_keys.iter().map(move |key| (at, key)));
    keys.filter_map(|(from, key)| {
        let to = tables.iter().position(|table| table.sql_name == key.table)?;
        let columns = key.columns.iter().map(|(here, there)| {
            Some([find_column(&tables[from], here)?, find_column(&tables[to], there)?])
        });
        Some(Link { tables: [from, to], columns: columns.collect::<Option<_>>()? })
    })
}

fn parse(tables: &[TableSchema], text: &str) -> Result<Link, Problem> {
    let malformed = || Problem::new(format!("{text} is no key"), "write TABLE.COLUMN=TABLE.COLUMN");
    let end = |text: &str| {
        let (table, column) = text.trim().rsplit_once('.').ok_or_else(malformed)?;
        let at = find_table(tables, table)?;
        let known = tables[at].columns.iter().map(|it| &it.name).join(", ");
        let unknown =
            Problem::new(format!("{table} has no column {column}"), format!("use one of {known}"));
        Ok::<_, Problem>((at, find_column(&tables[at], column).ok_or(unknown)?))
    };
    let (from, to) = text.split_once('=').ok_or_else(malformed)?;
    let (from, to) = (end(from)?, end(to)?);
    Ok(Link { tables: [from.0, to.0], columns: vec![[from.1, to.1]] })
}

/// `customer_id` refers to `customers.id`, and `l_orderkey` to `orders.o_orderkey`.
fn suggested(tables: &[TableSchema]) -> Vec<Link> {
    let names = tables.iter().map(plain_column_names).collect_vec();
    let by_name = (names.iter().enumerate())
        .flat_map(|(table, names)| {
            names.iter().enumerate().map(move |(at, name)| (name, (table, at)))
        })
        .into_group_map();
    let mut links = Vec::new();
    for (to, table) in tables.iter().enumerate() {
        let subjects = singulars(&plain(&table.name));
        for key in unique_columns(table) {
            let (name, family) = (&names[to][key], table.columns[key].family);
            let is_telling = name.len() > 4 && ["id", "key"].iter().any(|end| name.ends_with(end));
            let wanted = subjects.iter().map(|it| format!("{it}{name}"));
            let wanted = wanted.chain(is_telling.then(|| name.clone())).collect_vec();
            for &(from, column) in wanted.iter().filter_map(|name| by_name.get(name)).flatten() {
                if tables[from].columns[column].family == family && family != TypeFamily::Other {
                    links.push(Link { tables: [from, to], columns: vec![[column, key]] });
                }
            }
        }
    }
    links
}

/// Without any index, a table's first column is taken for its key.
fn unique_columns(table: &TableSchema) -> Vec<usize> {
    if table.indexes.is_empty() {
        return (0..table.columns.len().min(1)).collect();
    }
    let unique = table.indexes.iter().filter(|index| index.is_unique && !index.is_partial);
    unique
        .filter_map(|it| find_column(table, it.keys.iter().exactly_one().ok()?))
        .unique()
        .collect()
}

/// Without a short prefix that they all have.
fn plain_column_names(table: &TableSchema) -> Vec<String> {
    let names = table.columns.iter().map(|column| column.name.as_str());
    let prefixes = names.clone().map(|name| name.split_once('_').map(|(prefix, _)| prefix));
    let shared = prefixes.dedup().exactly_one().ok().flatten().filter(|prefix| prefix.len() <= 3);
    names.map(|name| plain(&name[shared.map_or(0, str::len)..])).collect()
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

fn singulars(name: &str) -> Vec<String> {
    let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y")];
    endings
        .iter()
        .filter_map(|(many, one)| Some(format!("{}{one}", name.strip_suffix(many)?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use planwright_model::catalog::{ColumnSchema, ForeignKey};

    use super::*;

    fn table(name: &str, columns: &str) -> TableSchema {
        let column = |name: &str| ColumnSchema {
            name: name.to_owned(),
            sql_name: name.to_owned(),
            type_name: "int".to_owned(),
            family: TypeFamily::Number,
        };
        let columns = columns.split(' ').map(column).collect();
        TableSchema {
            name: name.to_owned(),
            sql_name: name.to_owned(),
            columns,
            ..Default::default()
        }
    }

    fn found(tables: &[TableSchema], given: &[String]) -> Vec<String> {
        let forward =
            links(tables, given).unwrap().into_iter().filter(|it| it.tables[0] < it.tables[1]);
        let name = |link: &Link, end: usize| {
            let table = &tables[link.tables[end]];
            format!("{}.{}", table.name, table.columns[link.columns[0][end]].name)
        };
        forward.map(|link| format!("{}={}", name(&link, 0), name(&link, 1))).sorted().collect()
    }

    #[test]
    fn names_suggest_keys_but_two_bare_ids_do_not() {
        let tables = [
            table("cities", "id name"),
            table("lineitem", "l_number l_orderkey"),
            table("orders", "o_orderkey o_total"),
            table("people", "id CityId name"),
        ];
        let suggested = ["cities.id=people.CityId", "lineitem.l_orderkey=orders.o_orderkey"];
        assert_eq!(found(&tables, &[]), suggested);
        assert_eq!(found(&tables, &["people.name = cities.name".into()]).len(), 3);
        let problem = links(&tables, &["people.nam=cities.name".into()]).unwrap_err();
        assert_eq!(problem.to_string(), "people has no column nam; use one of id, CityId, name");
    }

    #[test]
    fn a_declared_key_overrules_a_name() {
        let mut tables = [table("a", "id user_id"), table("accounts", "id"), table("users", "id")];
        let columns = vec![("user_id".to_owned(), "id".to_owned())];
        tables[0].foreign_keys.push(ForeignKey { table: "accounts".to_owned(), columns });
        assert_eq!(found(&tables, &[]), ["a.user_id=accounts.id"]);
    }
}
