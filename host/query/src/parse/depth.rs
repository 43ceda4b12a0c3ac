//! Refuses tokens whose syntax tree would be too deep to walk or drop.

use super::{create_depth_error, get_keyword};
use crate::error::Result;
use crate::expr::MAX_DEPTH;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

/// The parser builds `a + b + …` in a loop, so its recursion limit does not bound the tree's height; this does. The
/// binder then applies `MAX_DEPTH` exactly.
const MAX_HEIGHT_IN_TOKENS: usize = 32 * MAX_DEPTH;

/// Upper bounds on the height of what is inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// Their chains continue across commas.
    set_operator_count: usize,
    /// Of the tallest element before the current one.
    earlier_height: usize,
    /// The current element's own tokens, and the height of its tallest bracketed part.
    token_count: usize,
    nested_height: usize,
}

impl Level {
    fn get_element_height(&self) -> usize {
        self.earlier_height.max(self.token_count + self.nested_height)
    }
}

pub fn check_depth(tokens: &[TokenWithSpan]) -> Result<()> {
    let mut level = Level::default();
    let mut outer_levels = Vec::new();
    for token in tokens {
        match (&token.token, get_keyword(token)) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) => outer_levels.push(std::mem::take(&mut level)),
            (Token::RParen | Token::RBracket | Token::RBrace, _) => {
                let height = level.set_operator_count + level.get_element_height();
                level = outer_levels.pop().unwrap_or(level);
                level.nested_height = level.nested_height.max(height);
                level.token_count += 1;
            }
            (Token::Comma, _) => {
                level = Level { earlier_height: level.get_element_height(), token_count: 0, nested_height: 0, ..level };
            }
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS) => {
                level.set_operator_count += 1
            }
            (Token::Number(..) | Token::SingleQuotedString(_), _) | (_, Keyword::WHEN | Keyword::THEN) => {}
            _ => level.token_count += 1,
        }
        if outer_levels.len() > MAX_DEPTH
            || level.set_operator_count + level.get_element_height() > MAX_HEIGHT_IN_TOKENS
        {
            return Err(create_depth_error(token.span));
        }
    }
    Ok(())
}
