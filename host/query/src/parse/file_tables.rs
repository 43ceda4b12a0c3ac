//! Finds the tables that a query names by a quoted path or by `read(…)`.

use super::create_error;
use super::{convert_error, create_parser, get_keyword};
use crate::error::Result;
use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, Spanned, UnaryOperator, Value};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

/// Files that a query reads as a table.
#[derive(Clone, Debug)]
pub struct FileTable {
    /// The name that the binder looks up: its first path, numbered if that is also read with other options.
    pub name: String,
    /// Where the reference is in the query.
    pub span: Span,
    /// Files, directories or globs.
    pub paths: Vec<String>,
    /// The named arguments of `read`, as written.
    pub options: Vec<(String, OptionValue)>,
    /// Whether it is written with `read`.
    pub is_function: bool,
}

/// The value of a named argument of `read`.
#[derive(Clone, Debug, PartialEq)]
pub enum OptionValue {
    /// A string.
    Text(String),
    /// A number, as written.
    Number(String),
    /// `true` or `false`.
    Boolean(bool),
    /// `[a, b]`.
    List(Vec<OptionValue>),
    /// `{name: value}`.
    Table(Vec<(String, OptionValue)>),
}

/// Which part of a query the tokens at one bracket level are in.
#[derive(Clone, Copy, PartialEq)]
enum Clause {
    /// Function arguments or a list, where `from` and commas introduce no table.
    Expression,
    From,
    Other,
}

/// Replaces each file reference by one single-quoted word, its `FileTable::name`.
pub fn extract_file_tables(tokens: Vec<TokenWithSpan>) -> Result<(Vec<TokenWithSpan>, Vec<FileTable>)> {
    let mut output = Vec::<TokenWithSpan>::with_capacity(tokens.len());
    let mut tables = Vec::<FileTable>::new();
    let mut outer_clauses = Vec::new();
    let mut clause = Clause::Other;
    let mut expects_table = false;
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        if expects_table && let Some((mut table, token_count)) = parse_file_table(&tokens[index..])? {
            if let Some(same) = tables.iter().find(|other| other.paths == table.paths && other.options == table.options)
            {
                table.name.clone_from(&same.name);
            } else if tables.iter().any(|other| other.name == table.name) {
                table.name += &format!(" #{}", tables.len() + 1);
            }
            output.push(TokenWithSpan { token: Token::make_word(&table.name, Some('\'')), span: table.span });
            tables.push(table);
            index += token_count;
            expects_table = false;
            continue;
        }
        let was_expecting_table = std::mem::take(&mut expects_table);
        // `is distinct from` is an operator.
        let follows_distinct = output.last().is_some_and(|last| get_keyword(last) == Keyword::DISTINCT);
        let starts_subquery = output.last().is_some_and(|last| last.token == Token::LParen);
        match (&token.token, get_keyword(token)) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) => {
                outer_clauses.push(clause);
                expects_table = was_expecting_table;
                clause = if expects_table { Clause::From } else { Clause::Expression };
            }
            (Token::RParen | Token::RBracket | Token::RBrace, _) => clause = outer_clauses.pop().unwrap_or(clause),
            (_, Keyword::FROM) if starts_subquery || clause != Clause::Expression && !follows_distinct => {
                clause = Clause::From;
                expects_table = true;
            }
            (Token::Comma, _) | (_, Keyword::JOIN) => expects_table = clause == Clause::From,
            (_, Keyword::SELECT | Keyword::VALUES | Keyword::WITH) => clause = Clause::Other,
            (_, Keyword::WHERE | Keyword::GROUP | Keyword::HAVING | Keyword::ORDER) if clause == Clause::From => {
                clause = Clause::Other;
            }
            _ => {}
        }
        output.push(token.clone());
        index += 1;
    }
    Ok((output, tables))
}

/// The reference that `tokens` starts with, if any, and how many tokens it takes.
fn parse_file_table(tokens: &[TokenWithSpan]) -> Result<Option<(FileTable, usize)>> {
    let first = &tokens[0];
    match (&first.token, tokens.get(1).map(|next| &next.token)) {
        (Token::SingleQuotedString(path), _) => {
            let table = FileTable {
                name: path.clone(),
                span: first.span,
                paths: vec![path.clone()],
                options: Vec::new(),
                is_function: false,
            };
            Ok(Some((table, 1)))
        }
        (Token::Word(word), Some(Token::LParen)) if word.value.eq_ignore_ascii_case("read") => {
            parse_read(tokens).map(Some)
        }
        _ => Ok(None),
    }
}

fn parse_read(tokens: &[TokenWithSpan]) -> Result<(FileTable, usize)> {
    let mut depth = 0;
    let closing_index = tokens.iter().position(|token| {
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        depth == 0 && token.token == Token::RParen
    });
    let tokens = &tokens[..closing_index.map_or(tokens.len(), |index| index + 1)];
    let span = tokens[0].span.union(&tokens[tokens.len() - 1].span);
    let arguments = create_parser(tokens[2..].to_vec())
        .parse_optional_args()
        .map_err(|error| convert_error(error, span, span.end))?;
    let usage_error = || create_error(span, "expected `read('PATH', format => 'NAME', option => value, …)`");
    let [FunctionArg::Unnamed(FunctionArgExpr::Expr(paths)), options @ ..] = &arguments[..] else {
        return Err(usage_error());
    };
    let get_path = |value| if let OptionValue::Text(path) = value { Ok(path) } else { Err(usage_error()) };
    let paths: Vec<_> = match convert_value(paths)? {
        OptionValue::List(items) if !items.is_empty() => items.into_iter().map(get_path).collect::<Result<_>>()?,
        path => vec![get_path(path)?],
    };
    let convert_option = |argument: &FunctionArg| match argument {
        FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. } => {
            Ok((name.value.clone(), convert_value(value)?))
        }
        _ => Err(usage_error()),
    };
    let options = options.iter().map(convert_option).collect::<Result<Vec<_>>>()?;
    Ok((FileTable { name: paths[0].clone(), span, paths, options, is_function: true }, tokens.len()))
}

fn convert_value(expression: &Expr) -> Result<OptionValue> {
    let not_literal = || create_error(expression.span(), "expected a string, number, boolean, [list] or {table}");
    Ok(match expression {
        Expr::Nested(inner) => convert_value(inner)?,
        Expr::Value(literal) => match &literal.value {
            Value::Number(digits, _) => OptionValue::Number(digits.clone()),
            Value::Boolean(value) => OptionValue::Boolean(*value),
            value => OptionValue::Text(value.clone().into_string().ok_or_else(not_literal)?),
        },
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match convert_value(expr)? {
            OptionValue::Number(digits) => OptionValue::Number(format!("-{digits}")),
            _ => return Err(not_literal()),
        },
        Expr::Array(array) => OptionValue::List(array.elem.iter().map(convert_value).collect::<Result<_>>()?),
        Expr::Dictionary(fields) => {
            let entries = fields.iter().map(|field| Ok((field.key.value.clone(), convert_value(&field.value)?)));
            OptionValue::Table(entries.collect::<Result<_>>()?)
        }
        _ => return Err(not_literal()),
    })
}
