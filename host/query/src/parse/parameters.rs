//! Binds `${name}` as a value.

use super::create_error;
use crate::error::Result;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan, Word};
use std::collections::BTreeMap;

/// Expanding one string may not make it longer than this.
const MAX_STRING_BYTES: usize = 1 << 20;

/// Replaces each `${name}` by a literal token, or by text inside the quoted token that holds it.
pub fn bind_parameters(
    tokens: Vec<TokenWithSpan>,
    parameters: &BTreeMap<String, String>,
) -> Result<Vec<TokenWithSpan>> {
    let mut bound = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(TokenWithSpan { token, mut span }) = tokens.next() {
        let replacement = match token {
            Token::Placeholder(text) if text == "$" && tokens.next_if(|next| next.token == Token::LBrace).is_some() => {
                let mut name = String::new();
                while let Some(part) = tokens.next_if(|next| next.token != Token::RBrace) {
                    name += &part.to_string();
                }
                span = tokens.next().map_or(span, |closing| span.union(&closing.span));
                create_literal(get_value(&name, parameters, span)?)
            }
            Token::SingleQuotedString(text) => vec![Token::SingleQuotedString(expand(&text, parameters, span)?)],
            Token::EscapedStringLiteral(text) => vec![Token::EscapedStringLiteral(expand(&text, parameters, span)?)],
            Token::DollarQuotedString(text) => vec![Token::SingleQuotedString(expand(&text.value, parameters, span)?)],
            // As an identifier, the value could select any column.
            Token::Word(Word { value, quote_style: Some(_), .. }) if value.contains("${") => {
                vec![Token::SingleQuotedString(expand(&value, parameters, span)?)]
            }
            other => vec![other],
        };
        bound.extend(replacement.into_iter().map(|token| TokenWithSpan { token, span }));
    }
    Ok(bound)
}

fn get_value<'a>(name: &str, parameters: &'a BTreeMap<String, String>, span: Span) -> Result<&'a str> {
    let undefined = || create_error(span, format!("`${{{name}}}` is not defined; pass `-D {name}=VALUE`"));
    parameters.get(name).map(String::as_str).ok_or_else(undefined)
}

/// A number or boolean if `value` is one in its usual spelling, and otherwise a string.
fn create_literal(value: &str) -> Vec<Token> {
    let magnitude = value.strip_prefix('-').unwrap_or(value);
    let (integer, fraction) = magnitude.split_once('.').unwrap_or((magnitude, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_digits(integer) && is_digits(fraction) && (integer == "0" || !integer.starts_with('0')) {
        // The parentheses keep it from being an ordinal in `group by` or `order by`.
        let sign = value.starts_with('-').then_some(Token::Minus);
        let number = Token::Number(magnitude.into(), false);
        return [Token::LParen].into_iter().chain(sign).chain([number, Token::RParen]).collect();
    }
    vec![match value {
        "true" | "false" => Token::make_keyword(value),
        _ => Token::SingleQuotedString(value.into()),
    }]
}

/// `$${` stands for a literal `${`.
fn expand(text: &str, parameters: &BTreeMap<String, String>, span: Span) -> Result<String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let (parts, remainder) = match (before.strip_suffix('$'), after.split_once('}')) {
            (Some(literal), _) => ([literal, "${"], after),
            (None, Some((name, remainder))) => ([before, get_value(name, parameters, span)?], remainder),
            (None, None) => return Err(create_error(span, "a `${` has no `}`; write `$${` for a literal one")),
        };
        expanded.extend(parts);
        rest = remainder;
        if expanded.len() > MAX_STRING_BYTES {
            return Err(create_error(span, format!("parameters make this longer than {MAX_STRING_BYTES} bytes")));
        }
    }
    Ok(expanded + rest)
}
