//! Bounds sqlparser's tree before it is built. It takes hundreds of bytes a token, and a chain of
//! operators makes it as deep as the chain is long, which its own recursion limit does not see.

use planwright_types::Result;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::bind::limits::{MAX_DEPTH, MAX_RELATIONS, MAX_TERMS, exceeded, too_deep};

/// Depths within one pair of brackets.
#[derive(Default)]
struct Depth {
    /// Of the chain that is being read.
    chain: usize,
    deepest: usize,
}

pub fn check(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut terms, mut branches) = (0, 0);
    let (mut depth, mut outer) = (Depth::default(), Vec::new());
    for TokenWithSpan { token, .. } in tokens {
        match token {
            Token::LParen | Token::LBracket => {
                depth.chain += usize::from(*token == Token::LBracket);
                outer.push(std::mem::take(&mut depth));
            }
            Token::RParen | Token::RBracket => {
                let inner = std::mem::replace(&mut depth, outer.pop().unwrap_or_default());
                depth.chain = depth.chain.max(inner.deepest);
            }
            Token::Comma => depth.chain = 0,
            Token::Word(word) => match word.keyword {
                Keyword::AND | Keyword::OR => (terms, depth.chain) = (terms + 1, 0),
                Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT => {
                    (branches, depth.chain) = (branches + 1, 0);
                }
                Keyword::WHEN | Keyword::THEN | Keyword::JOIN => depth.chain = 0,
                Keyword::NoKeyword => {}
                _ => depth.chain += 1,
            },
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) => {}
            _ => depth.chain += 1,
        }
        depth.deepest = depth.deepest.max(depth.chain);
        // Keywords and periods count too, so this is looser than the binder's exact count.
        if outer.len() > MAX_DEPTH || depth.deepest > 4 * MAX_DEPTH {
            return Err(too_deep());
        }
    }
    if terms > MAX_TERMS {
        return Err(exceeded(MAX_TERMS, "ANDs and ORs"));
    }
    if branches > MAX_RELATIONS {
        return Err(exceeded(MAX_RELATIONS, "tables and SELECTs"));
    }
    Ok(())
}
