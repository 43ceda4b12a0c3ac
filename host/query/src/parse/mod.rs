//! From SQL text to a syntax tree, within limits on size and depth.
//!
//! Parameters and file references are resolved on tokens, so a parameter's value never reaches the tokenizer and the
//! binder sees only table names.

mod depth;
mod file_tables;
mod parameters;

pub use file_tables::{FileTable, OptionValue};

use crate::error::{QueryError, Result};
use crate::expr::MAX_DEPTH;
use sqlparser::ast::{Query, Statement};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};
use std::collections::BTreeMap;
use std::ops::Range;

/// Parsing and binding recurse once for each level of nesting, in frames of tens of kilobytes.
const COMPILER_STACK_BYTES: usize = 256 << 20;
/// Room for an `in` list of 100,000 numbers.
const MAX_QUERY_BYTES: usize = 1 << 20;

/// The text of a query, and the value of each `${name}` in it.
#[derive(Clone, Copy)]
pub struct QuerySource<'a> {
    /// The SQL.
    pub text: &'a str,
    /// Values by name.
    pub parameters: &'a BTreeMap<String, String>,
}

impl QuerySource<'_> {
    /// The files that the query names as tables, in order of appearance.
    pub fn find_file_tables(&self) -> Result<Vec<FileTable>> {
        run_with_large_stack(|| file_tables::extract_file_tables(self.tokenize()?).map(|(_, tables)| tables))
    }

    /// Fails unless the text is one `select` statement.
    pub fn check_syntax(&self) -> Result<()> {
        run_with_large_stack(|| self.parse().map(drop))
    }

    /// The bytes of `text` that `span` covers; an empty range at the start if `span` is unknown.
    pub fn get_byte_range(&self, span: Span) -> Range<usize> {
        let get_offset = |location: Location| {
            let earlier_lines = self.text.split_inclusive('\n').take(location.line.saturating_sub(1) as usize);
            let line_start: usize = earlier_lines.map(str::len).sum();
            let column = self.text[line_start..].char_indices().nth(location.column.saturating_sub(1) as usize);
            column.map_or(self.text.len(), |(offset, _)| line_start + offset)
        };
        get_offset(span.start)..get_offset(span.end)
    }

    /// The tokens other than whitespace and comments, with parameters bound.
    fn tokenize(&self) -> Result<Vec<TokenWithSpan>> {
        if self.text.len() > MAX_QUERY_BYTES {
            let message = format!("the query has {} bytes; the limit is {MAX_QUERY_BYTES}", self.text.len());
            return Err(create_error(Span::empty(), message));
        }
        let mut tokens = Tokenizer::new(&DuckDbDialect, self.text).tokenize_with_location().map_err(|error| {
            create_error(Span::new(error.location, error.location), format!("syntax error: {}", error.message))
        })?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        let tokens = parameters::bind_parameters(tokens, self.parameters)?;
        depth::check_depth(&tokens).map(|()| tokens)
    }

    /// Parses the one `select` statement.
    pub(crate) fn parse(&self) -> Result<Box<Query>> {
        let (tokens, _) = file_tables::extract_file_tables(self.tokenize()?)?;
        let Some(first) = tokens.first().cloned() else {
            return Err(create_error(Span::empty(), "the query is empty; expected a `select` statement"));
        };
        let is_query = matches!(get_keyword(&first), Keyword::SELECT | Keyword::WITH | Keyword::FROM | Keyword::VALUES);
        if !is_query && first.token != Token::LParen {
            let message = format!("`{first}` statements are not supported; expected `select`");
            return Err(create_error(first.span, message));
        }
        let end = tokens.last().map_or(first.span.end, |last| last.span.end);
        let mut parser = create_parser(tokens);
        let statement = parser.parse_statement().map_err(|error| convert_error(error, first.span, end))?;
        let mut is_terminated = false;
        while parser.consume_token(&Token::SemiColon) {
            is_terminated = true;
        }
        let next = parser.peek_token();
        match statement {
            Statement::Query(query) if next.token == Token::EOF => Ok(query),
            _ if is_terminated => Err(create_error(next.span, "a query is one statement, and this starts a second")),
            _ => Err(create_error(next.span, format!("syntax error: expected the end of the query, found `{next}`"))),
        }
    }
}

fn create_parser(tokens: Vec<TokenWithSpan>) -> Parser<'static> {
    // A subquery takes up to three of the parser's levels. The binder enforces `MAX_DEPTH` exactly.
    Parser::new(&DuckDbDialect).with_recursion_limit(4 * MAX_DEPTH).with_tokens_with_locations(tokens)
}

fn get_keyword(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// The error for nesting past `MAX_DEPTH`.
pub(crate) fn create_depth_error(span: Span) -> QueryError {
    create_error(span, format!("the query is nested more than {MAX_DEPTH} levels deep"))
}

/// The parser gives a location only as a suffix of its message, and none at the `end` of the query.
fn convert_error(error: ParserError, first_span: Span, end: Location) -> QueryError {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
        return create_depth_error(first_span);
    };
    let located = message.rsplit_once(" at Line: ").and_then(|(message, location)| {
        let (line, column) = location.split_once(", Column: ")?;
        Some((message, Location::new(line.parse().ok()?, column.parse().ok()?)))
    });
    let (message, location) = located.unwrap_or((&message, end));
    let message =
        message.replacen("Expected: ", "expected ", 1).replacen("found: EOF", "found the end of the query", 1);
    create_error(Span::new(location, location), format!("syntax error: {}", message.replacen("found: ", "found ", 1)))
}

/// Creates an error at `span`.
pub(crate) fn create_error(span: Span, message: impl Into<String>) -> QueryError {
    QueryError::new(message).with_span(span)
}

/// Runs `work` on a stack that is large enough for the deepest query.
pub(crate) fn run_with_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| QueryError::new(format!("cannot start a thread to compile the query: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
