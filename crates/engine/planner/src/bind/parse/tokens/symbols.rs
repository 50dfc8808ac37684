//! Operators, brackets, literals and the end of a statement.

use planwright_types::{Error, Result};
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::{Group, TokenRewriter, operator};
use crate::bind::parse::{read_only, words};

const SIZED_TYPES: &str = "char character dec decimal float numeric timestamp varchar";

impl TokenRewriter {
    pub(super) fn symbol(&mut self, token: Token, span: Span) -> Result<()> {
        use Token as T;
        let (count, patched) = match (&token, self.touching(span)) {
            (T::Div, T::Div) => (2, operator("//")),
            (T::Mul, T::Mul) => (2, operator("**")),
            (T::DoubleTilde, T::Tilde) => (2, operator("GLOB")),
            (T::Sharp, T::Number(position, _)) => (2, T::Placeholder(format!("#{position}"))),
            (T::Mod | T::Caret | T::StringConcat | T::Pipe | T::Ampersand | T::Tilde, sign)
                if matches!(sign, T::Plus | T::Minus) =>
            {
                let cause = format!("there is no operator {token}{sign}");
                return Err(Error::invalid(cause, format!("put a space before the {sign}")));
            }
            (T::Number(_, true), _) => return Err(Error::unsupported("a number that ends in L")),
            (T::Number(..), T::Word(word)) if word.value.starts_with('_') => {
                return Err(Error::unsupported("an underscore at this place in a number"));
            }
            (T::HexStringLiteral(digits), _)
                if span.end.column == span.start.column + digits.len() as u64 + 2 =>
            {
                let cause = format!("0x{digits} is not a number in DuckDB's dialect");
                return Err(Error::invalid(cause, format!("write it as text: '0x{digits}'")));
            }
            (T::Number(..) | T::Mod, _) if self.ends_percentage(&token) => {
                return Err(Error::unsupported("LIMIT as a percentage"));
            }
            (T::LBrace, _) => return Err(Error::unsupported("a struct or map literal")),
            (T::Arrow | T::LongArrow, _) => {
                return Err(Error::unsupported("a lambda or JSON arrow"));
            }
            (T::Caret | T::StringConcat | T::Pipe | T::Ampersand | T::CaretAt, _)
            | (T::ShiftLeft | T::ShiftRight | T::Overlap | T::AtArrow | T::ArrowAt, _)
            | (T::Tilde | T::TildeAsterisk | T::DoubleTilde | T::DoubleTildeAsterisk, _)
            | (T::ExclamationMarkTilde | T::ExclamationMarkTildeAsterisk, _)
            | (T::ExclamationMarkDoubleTilde | T::ExclamationMarkDoubleTildeAsterisk, _) => {
                (1, operator(token.to_string()))
            }
            (T::Colon, _) if !self.group.is_square => (1, operator(":")),
            (T::Placeholder(text), _) => (1, self.parameter(text)?),
            // sqlparser would drop the quotes.
            (T::SingleQuotedString(_), _) if self.is_in_brackets_after(SIZED_TYPES) => {
                return Err(Error::invalid("the size of a type is a string", "write a number"));
            }
            (T::SingleQuotedString(text), _) if self.expects_alias() => {
                (1, T::make_word(text, Some('"')))
            }
            (T::SingleQuotedString(text), _) => return self.string(text, span),
            (T::SemiColon, _) => return self.end_statement(),
            (T::LParen | T::LBracket, _) => {
                let is_doubled = token == T::LParen && self.follows_quantifier();
                self.push(is_doubled.then_some(T::LParen), span);
                let (start, is_square) = (self.output.len() + 1, token == T::LBracket);
                let inner = Group { start, is_square, is_doubled, ..Group::default() };
                self.outer_groups.push(std::mem::replace(&mut self.group, inner));
                (1, token)
            }
            (T::RParen | T::RBracket, _) => {
                self.end_select();
                self.push(self.group.is_doubled.then_some(T::RParen), span);
                let outer = self.outer_groups.pop().unwrap_or_default();
                let closed = std::mem::replace(&mut self.group, outer);
                if self.starts_in_list(&closed) {
                    let mark = TokenWithSpan::new(operator(words::LIST_MARK), span);
                    self.output.insert(self.group.start, mark);
                }
                (1, token)
            }
            _ => (1, token),
        };
        self.replace(count, [patched], span);
        Ok(())
    }

    fn follows_quantifier(&self) -> bool {
        let [.., operator, word] = self.output.as_slice() else { return false };
        words::is(&word.token, "any all some")
            && !matches!(operator.token, Token::Word(_) | Token::LParen)
    }

    /// In `x IN ((SELECT 1), 2)`, sqlparser would take the first item for the whole of a subquery.
    fn starts_in_list(&self, closed: &Group) -> bool {
        closed.start == self.group.start + 1
            && self.is_in_brackets_after("in")
            && *self.peek(1) != Token::RParen
            && !words::is(self.peek(1), "union intersect except order limit offset fetch")
    }

    fn ends_percentage(&self, token: &Token) -> bool {
        match (token, self.peek(1)) {
            (Token::Mod, Token::EOF | Token::SemiColon | Token::RParen) => {
                self.output.iter().rev().take(2).any(|it| words::is(&it.token, "limit"))
            }
            (_, next) => words::is(self.previous(), "limit") && words::is(next, "percent"),
        }
    }

    fn parameter(&mut self, text: &str) -> Result<Token> {
        let number = match &text[1..] {
            "" if text == "?" => self.notes.parameters.saturating_add(1),
            digits => (digits.parse().ok().filter(|number| *number > 0))
                .ok_or_else(|| Error::unsupported(format_args!("the named parameter {text}")))?,
        };
        self.notes.parameters = self.notes.parameters.max(number);
        Ok(Token::Placeholder(format!("${number}")))
    }

    /// Strings on successive lines are one string. sqlparser would take the second for an alias.
    fn string(&mut self, text: &str, span: Span) -> Result<()> {
        self.input.pop_front();
        match self.output.last_mut() {
            Some(TokenWithSpan { token: Token::SingleQuotedString(first), span: before }) => {
                if before.end.line == span.start.line {
                    let next = "put a comma or an operator between them";
                    return Err(Error::invalid("syntax error: two strings in a row", next));
                }
                first.push_str(text);
                before.end = span.end;
            }
            Some(TokenWithSpan {
                token: Token::EscapedStringLiteral(_) | Token::Number(..),
                ..
            }) => {
                return Err(Error::invalid(
                    "syntax error: a string after a literal",
                    "add AS or a comma",
                ));
            }
            _ => self.push([Token::SingleQuotedString(text.into())], span),
        }
        Ok(())
    }

    fn end_statement(&mut self) -> Result<()> {
        while *self.peek(0) == Token::SemiColon {
            self.input.pop_front();
        }
        match self.peek(0) {
            Token::EOF => Ok(()),
            _ if self.output.is_empty() => Ok(()),
            next if words::is(next, words::WRITES) => {
                Err(read_only(next.to_string().to_uppercase()))
            }
            _ => Err(Error::invalid("there is more than one statement", "run one at a time")),
        }
    }
}
