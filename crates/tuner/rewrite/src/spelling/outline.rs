//! Tells from keywords and brackets where each atom stands in a statement, for laying it out.

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The first atom of the innermost query that it is in. A query's own brackets are outside it.
    pub query: usize,
    /// The number of queries around that one.
    pub depth: usize,
    /// The other bracket of its pair.
    pub partner: Option<usize>,
    /// The opening bracket of the innermost pair around it.
    pub within: Option<usize>,
    /// Set where people may start a line.
    pub role: Option<Role>,
}

/// Those that belong to a clause name its keyword.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Clause(&'static str),
    Join,
    On,
    /// The first item after the keyword.
    First(&'static str),
    Comma(&'static str),
    /// An item after a comma.
    Item(&'static str),
    /// `AND` or `OR`.
    Logic(&'static str),
}

const CLAUSES: [&str; 14] = [
    "with",
    "select",
    "from",
    "where",
    "group",
    "having",
    "window",
    "order",
    "limit",
    "offset",
    "fetch",
    "union",
    "intersect",
    "except",
];
const JOIN_WORDS: [&str; 7] = ["join", "inner", "left", "right", "full", "outer", "cross"];

/// What lies between one pair of brackets.
#[derive(Default)]
struct Level {
    place: Place,
    is_query: bool,
    clause: &'static str,
    open_cases: usize,
    is_in_between: bool,
    /// The role of the next atom, unless it has one of its own.
    next: Option<Role>,
}

/// `syntax` has each atom's keyword or symbol in lower case, and `""` for any other atom.
pub fn outline(syntax: &[&str]) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::with_capacity(syntax.len());
    let (mut level, mut outer) = (Level { is_query: true, ..Level::default() }, Vec::new());
    let word = |at: usize| syntax.get(at).copied().unwrap_or_default();
    for (at, &own) in syntax.iter().enumerate() {
        let mut partner = None;
        if let (")" | "]", Some(open)) = (own, level.place.within) {
            level = outer.pop().unwrap_or_default();
            (partner, places[open].partner) = (Some(open), Some(at));
        }
        let role = level.role([word(at.wrapping_sub(1)), own, word(at + 1)]);
        let role = role.filter(|_| level.is_query && at != level.place.query);
        places.push(Place { partner, role, ..level.place });
        if let "(" | "[" = own {
            let is_query = matches!(word(at + 1), "select" | "with");
            let mut place = Place { within: Some(at), ..level.place };
            if is_query {
                (place.query, place.depth) = (at + 1, place.depth + 1);
            }
            outer
                .push(std::mem::replace(&mut level, Level { place, is_query, ..Level::default() }));
        }
    }
    places
}

impl Level {
    fn role(&mut self, [before, word, after]: [&str; 3]) -> Option<Role> {
        let expected = self.next.take();
        let is_phrase = matches!(
            (before, word, after),
            ("as", ..) | ("within", "group", _) | (_, "with", "time" | "ordinality")
        ) || (before, word) == ("distinct", "from");
        if let Some(&clause) = CLAUSES.iter().find(|&&it| it == word && !is_phrase) {
            (self.clause, self.next) = (clause, Some(Role::First(clause)));
            return Some(Role::Clause(clause));
        }
        match word {
            "by" | "distinct" | "all" | "recursive" if matches!(expected, Some(Role::First(_))) => {
                self.next = expected;
                return None;
            }
            "case" => self.open_cases += 1,
            "end" => self.open_cases = self.open_cases.saturating_sub(1),
            "between" => self.is_in_between = true,
            "and" if std::mem::take(&mut self.is_in_between) => {}
            "and" | "or" if self.open_cases == 0 => return Some(Role::Logic(self.clause)),
            "on" if self.clause == "from" => return Some(Role::On),
            "," => {
                self.next = Some(Role::Item(self.clause));
                return Some(Role::Comma(self.clause));
            }
            _ if self.clause == "from"
                && JOIN_WORDS.contains(&word)
                && !JOIN_WORDS.contains(&before)
                && (word == "join" || after != "(") =>
            {
                return Some(Role::Join);
            }
            _ => {}
        }
        expected
    }
}
