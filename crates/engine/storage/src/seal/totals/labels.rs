//! What the first cell of a row, and its words, say of whether it is like the other rows.

/// Only for a sum that is too small to tell from chance, or for a row that is no exact sum.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "total", "totals", "subtotal", "sum", "average", "mean", "overall", "summe", "gesamt",
    "gesamtsumme", "insgesamt", "zusammen", "zwischensumme", "durchschnitt", "totaux", "somme",
    "moyenne", "totale", "totali", "somma", "totales", "suma", "soma", "promedio", "totaal",
    "eindtotaal", "totalt", "summa", "ialt", "i alt", "samtals", "yhteensä", "kokku", "kopā", "viso",
    "razem", "ogółem", "łącznie", "celkem", "součet", "spolu", "celkom", "összesen", "összeg",
    "ukupno", "skupaj", "toplam", "jumlah", "jumla", "kabuuan", "tổng", "σύνολο", "итого", "итог",
    "всего", "сумма", "разом", "усього", "всього", "общо", "укупно", "المجموع", "الإجمالي", "مجموع",
    "جمع", "סה\"כ", "סה״כ", "סך הכל", "कुल", "योग", "মোট", "รวม", "合计", "总计", "小计", "总和",
    "合計", "總計", "総計", "小計", "計", "平均", "합계", "총계", "소계", "평균",
    "avg", "gesamtergebnis", "mittelwert", "gemiddelde", "subtotaal", "subtotale", "média",
    "sammanlagt", "medelvärde", "keskiarvo", "średnia", "průměr", "átlag", "ortalama", "среднее",
];
/// They go with one of the others, as in `Grand total` and `Total général`.
const MODIFIERS: &[&str] =
    &["grand", "sub", "sous", "général", "general", "geral", "genel", "cộng", "iš", "общий"];
const MAX_LABEL_BYTES: usize = 80;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wording {
    #[default]
    Other,
    /// As in `Total north`, but also `Total Recall`.
    Within,
    Alone,
}

impl Wording {
    pub fn of(cell: &str) -> Wording {
        if cell.len() > MAX_LABEL_BYTES {
            return Wording::Other;
        }
        let cell = cell.trim_matches(|it: char| it.is_whitespace() || it.is_ascii_punctuation());
        let cell = cell.to_lowercase();
        let words = || cell.split([' ', '-', ':', '_']).filter(|it| !it.is_empty());
        let has_word = words().any(|word| WORDS.contains(&word));
        // Only by itself, since `All Saints` is no total.
        if cell == "all"
            || WORDS.contains(&&*cell)
            || (has_word && words().all(|it| WORDS.contains(&it) || MODIFIERS.contains(&it)))
        {
            Wording::Alone
        } else if has_word {
            Wording::Within
        } else {
            Wording::Other
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Blank,
    /// Ends with a colon.
    Caption,
    /// A number or a date, such as identifies a row of data.
    Key,
    WithDigits,
    Letter,
    Lower,
    Upper,
    Other,
}

impl Shape {
    pub fn of(cell: Option<&str>) -> Shape {
        let cell = cell.unwrap_or("").trim();
        match cell.strip_prefix('-').unwrap_or(cell).chars().next() {
            None => Shape::Blank,
            _ if cell.ends_with([':', '：']) => Shape::Caption,
            Some('0'..='9') => Shape::Key,
            _ if cell.contains(|it: char| it.is_ascii_digit()) => Shape::WithDigits,
            Some(first) if first.len_utf8() == cell.len() => Shape::Letter,
            Some(first) if first.is_lowercase() => Shape::Lower,
            Some(first) if first.is_uppercase() && !cell.contains(char::is_lowercase) => {
                Shape::Upper
            }
            Some(_) => Shape::Other,
        }
    }
}

/// A set of shapes.
#[derive(Clone, Copy, Default)]
pub struct Shapes(u8);

impl Shapes {
    pub fn add(&mut self, shape: Shape) {
        self.0 |= 1 << shape as u8;
    }

    /// Whether a label of this shape stands out from them.
    pub fn set_apart(self, shape: Shape) -> bool {
        self.0 & (1 << shape as u8) == 0
            && (self.0.count_ones() == 1 || matches!(shape, Shape::Blank | Shape::Caption))
    }
}
