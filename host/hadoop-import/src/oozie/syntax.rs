//! The syntax of the JSP expression language, which Oozie reads between `${` and `}`.

use std::fmt::{self, Display};

/// Bounds the depth of every recursion over an expression.
pub const MAX_TOKENS: usize = 200;

/// Operators by precedence, loosest first.
const LEVELS: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<", ">", "<=", ">="], &["+", "-"], &["*", "%"]];

/// Each way to write a symbol, longest first where one starts another.
const SYMBOLS: [&str; 20] =
    ["||", "&&", "==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "%", "!", "?", ":", "(", ")", ",", "[", "]"];

/// A parsed expression.
pub enum Expression {
    /// A constant.
    Literal(Scalar),
    /// A parameter's name.
    Variable(String),
    /// A function, with its prefix, and its arguments.
    Call(String, Vec<Expression>),
    /// An operator and its one, two or three operands.
    Operation(&'static str, Vec<Expression>),
}

/// What an expression gives.
#[derive(Clone, PartialEq)]
pub enum Scalar {
    /// No value, which prints as nothing.
    Null,
    /// The result of a test.
    Bool(bool),
    /// A whole number.
    Number(i64),
    /// A string; all parameters are.
    Text(String),
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

enum Token {
    Symbol(&'static str),
    Literal(Scalar),
    Name(String),
}

/// Parses what follows a `${`, and returns it with the text after its `}`.
pub fn parse(mut text: &str) -> Option<(Expression, &str)> {
    let mut tokens = Vec::new();
    while tokens.len() <= MAX_TOKENS {
        text = text.trim_start();
        if let Some(rest) = text.strip_prefix('}') {
            tokens.reverse();
            let mut parser = Parser(tokens);
            let expression = parser.conditional()?;
            return parser.0.is_empty().then_some((expression, rest));
        }
        let (token, rest) = token(text)?;
        tokens.push(token);
        text = rest;
    }
    None
}

fn token(text: &str) -> Option<(Token, &str)> {
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Some((Token::Symbol(symbol), &text[symbol.len()..]));
    }
    if text.starts_with(['"', '\'']) {
        return string(text);
    }
    let (mut word, mut rest) = split_word(text);
    if let Some((function, after)) = rest.strip_prefix(':').map(split_word)
        && !function.is_empty()
        && after.trim_start().starts_with('(')
    {
        (word, rest) = (&text[..text.len() - after.len()], after);
    }
    let token = match word {
        "" => return None,
        "or" => Token::Symbol("||"),
        "and" => Token::Symbol("&&"),
        "not" => Token::Symbol("!"),
        "eq" => Token::Symbol("=="),
        "ne" => Token::Symbol("!="),
        "lt" => Token::Symbol("<"),
        "gt" => Token::Symbol(">"),
        "le" => Token::Symbol("<="),
        "ge" => Token::Symbol(">="),
        "mod" => Token::Symbol("%"),
        "empty" => Token::Symbol("empty"),
        "null" => Token::Literal(Scalar::Null),
        "true" | "false" => Token::Literal(Scalar::Bool(word == "true")),
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => Token::Literal(Scalar::Number(word.parse().ok()?)),
        _ => Token::Name(word.to_owned()),
    };
    Some((token, rest))
}

/// Dots are taken as part of a name, since no parameter has fields to select.
fn split_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    text.split_at(end.unwrap_or(text.len()))
}

fn string(text: &str) -> Option<(Token, &str)> {
    let mut chars = text.chars();
    let quote = chars.next()?;
    let mut value = String::new();
    loop {
        match chars.next()? {
            '\\' if chars.as_str().starts_with(['\\', '"', '\'']) => value.extend(chars.next()),
            c if c == quote => return Some((Token::Literal(Scalar::Text(value)), chars.as_str())),
            c => value.push(c),
        }
    }
}

/// The tokens still to be read, last first.
struct Parser(Vec<Token>);

impl Parser {
    fn eat(&mut self, symbols: &[&str]) -> Option<&'static str> {
        match self.0.last() {
            Some(&Token::Symbol(symbol)) if symbols.contains(&symbol) => {
                self.0.pop();
                Some(symbol)
            }
            _ => None,
        }
    }

    fn conditional(&mut self) -> Option<Expression> {
        let test = self.binary(0)?;
        if self.eat(&["?"]).is_none() {
            return Some(test);
        }
        let then = self.conditional()?;
        self.eat(&[":"])?;
        Some(Expression::Operation("?", vec![test, then, self.conditional()?]))
    }

    fn binary(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = LEVELS.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.eat(operators) {
            left = Expression::Operation(operator, vec![left, self.binary(level + 1)?]);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Expression> {
        if let Some(operator) = self.eat(&["!", "-", "empty"]) {
            return Some(Expression::Operation(operator, vec![self.unary()?]));
        }
        let mut operand = self.operand()?;
        while self.eat(&["["]).is_some() {
            operand = Expression::Operation("[]", vec![operand, self.conditional()?]);
            self.eat(&["]"])?;
        }
        Some(operand)
    }

    fn operand(&mut self) -> Option<Expression> {
        match self.0.pop()? {
            Token::Literal(value) => Some(Expression::Literal(value)),
            Token::Symbol("(") => {
                let inner = self.conditional()?;
                self.eat(&[")"]).map(|_| inner)
            }
            Token::Symbol(_) => None,
            Token::Name(name) if self.eat(&["("]).is_none() => Some(Expression::Variable(name)),
            Token::Name(name) => {
                let mut arguments = Vec::new();
                while self.eat(&[")"]).is_none() {
                    if !arguments.is_empty() {
                        self.eat(&[","])?;
                    }
                    arguments.push(self.conditional()?);
                }
                Some(Expression::Call(name, arguments))
            }
        }
    }
}
