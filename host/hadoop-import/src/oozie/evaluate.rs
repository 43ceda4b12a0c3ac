//! The values of Oozie's expressions, as far as they are known before a workflow runs.

use std::rc::Rc;

use super::functions::{self, REWRITE};
use super::syntax::{self, Expression, MAX_TOKENS, Scalar};
use crate::problems::{Fault, excerpt};
use crate::variables::{Variables, check_length};

/// About the memory that a value or a fault takes beside its text, in bytes.
const OVERHEAD: usize = 256;

/// Evaluates the `${}` in a workflow's text.
pub struct Evaluator {
    /// The workflow's parameters.
    pub variables: Rc<Variables>,
    /// What `wf:name()` gives; a bare action has none.
    pub workflow_name: Option<String>,
}

impl Evaluator {
    /// Replaces each expression in `text` by its value, or gives a fault for each that has none.
    pub fn evaluate(&self, mut text: &str) -> Result<String, Vec<Fault>> {
        let work = text.len() + OVERHEAD * (1 + text.matches("${").count());
        self.variables.spend(work).map_err(|fault| vec![fault])?;
        let mut output = String::new();
        let mut faults = Vec::new();
        while let Some((before, after)) = text.split_once("${") {
            if let Some(before) = before.strip_suffix('\\') {
                output.extend([before, "${"]);
                text = after;
                continue;
            }
            output.push_str(before);
            let Some((expression, rest)) = syntax::parse(after) else {
                faults.push(Fault::new(
                    format!("`${{{}` is not an expression that can be read", excerpt(after)),
                    format!(
                        "correct it (the limit is {MAX_TOKENS} names, values and symbols), or \
                         write its value in its place"
                    ),
                ));
                break;
            };
            match self.value(&expression) {
                Ok(value) => output.push_str(&value.to_string()),
                Err(fault) => faults.push(fault),
            }
            check_length(&output).map_err(|fault| vec![fault])?;
            text = rest;
        }
        if faults.is_empty() { Ok(output + text) } else { Err(faults) }
    }

    /// The directory that the workflow is deployed in, if the parameters say.
    pub fn application_directory(&self) -> Option<String> {
        let path = self.variables.get(functions::APPLICATION_PATH).ok()??;
        Some(match path.trim().rsplit_once('/') {
            Some((directory, file)) if file.ends_with(".xml") => directory.to_owned(),
            _ => path,
        })
    }

    fn value(&self, expression: &Expression) -> Result<Scalar, Fault> {
        match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Variable(name) => functions::get_variable(&self.variables, name),
            Expression::Operation(operator, operands) => self.operate(operator, operands),
            Expression::Call(name, arguments) => {
                let arguments: Result<Vec<_>, _> = arguments.iter().map(|it| self.value(it)).collect();
                let value = functions::call(&self.variables, self.workflow_name.as_deref(), name, &arguments?)?;
                self.variables.admit(&value.to_string())?;
                Ok(value)
            }
        }
    }

    fn operate(&self, operator: &str, operands: &[Expression]) -> Result<Scalar, Fault> {
        let operand = |index: usize| self.value(&operands[index]);
        let first = operand(0)?;
        Ok(match (operator, operands.len()) {
            ("?", _) => operand(if truth(&first) { 1 } else { 2 })?,
            ("!", _) => Scalar::Bool(!truth(&first)),
            ("empty", _) => Scalar::Bool(first.to_string().is_empty()),
            ("&&", _) => Scalar::Bool(truth(&first) && truth(&operand(1)?)),
            ("||", _) => Scalar::Bool(truth(&first) || truth(&operand(1)?)),
            ("-", 1) => arithmetic("-", 0, number(&first)?)?,
            ("+" | "-" | "*" | "%", _) => arithmetic(operator, number(&first)?, number(&operand(1)?)?)?,
            ("[]", _) => {
                let what = format!("`{}` has no entries for `[]`", excerpt(&first.to_string()));
                return Err(Fault::new(what, REWRITE));
            }
            _ => Scalar::Bool(compare(operator, &first, &operand(1)?)?),
        })
    }
}

fn truth(value: &Scalar) -> bool {
    value.to_string().eq_ignore_ascii_case("true")
}

fn number(value: &Scalar) -> Result<i64, Fault> {
    match value.to_string().as_str() {
        "" => Ok(0),
        text => text.parse().map_err(|_| Fault::new(format!("`{}` is not a whole number", excerpt(text)), REWRITE)),
    }
}

fn arithmetic(operator: &str, left: i64, right: i64) -> Result<Scalar, Fault> {
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        _ => left.checked_rem(right),
    };
    let fault = || Fault::new(format!("`{left} {operator} {right}` is out of range"), REWRITE);
    result.map(Scalar::Number).ok_or_else(fault)
}

/// Compares as numbers if either side is one, then as truths, and otherwise as text.
fn compare(operator: &str, left: &Scalar, right: &Scalar) -> Result<bool, Fault> {
    let order = match (left, right) {
        (Scalar::Null, Scalar::Null) => std::cmp::Ordering::Equal,
        (Scalar::Null, _) | (_, Scalar::Null) => return Ok(operator == "!="),
        (Scalar::Number(_), _) | (_, Scalar::Number(_)) => number(left)?.cmp(&number(right)?),
        (Scalar::Bool(_), _) | (_, Scalar::Bool(_)) => truth(left).cmp(&truth(right)),
        (Scalar::Text(left), Scalar::Text(right)) => left.cmp(right),
    };
    Ok(match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        _ => order.is_ge(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str) -> String {
        let mut variables = Variables::default();
        let values = [("a", " x "), ("n", "3"), ("user.name", "ann"), ("home", "/u/${user.name}")];
        variables.extend(values.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let evaluator = Evaluator { variables: Rc::new(variables), workflow_name: Some("wf".into()) };
        evaluator.evaluate(text).unwrap_or_else(|faults| faults[0].what.clone())
    }

    #[test]
    fn parameters_nest_and_are_trimmed() {
        assert_eq!(evaluate("${home}/${ a }/$a/\\${a}/${'}'}"), "/u/ann/x/$a/${a}/}");
    }

    #[test]
    fn operators_follow_precedence_and_skip_the_branch_not_taken() {
        assert_eq!(evaluate("${1 + n * 2 * KB - -1}"), "6146");
        assert_eq!(evaluate("${n gt 10 or not empty wf:conf('b') ? b : a eq 'x'}"), "true");
    }

    #[test]
    fn functions_give_what_oozies_do() {
        for (text, value) in [
            ("${concat(wf:user(), wf:name())}", "annwf"),
            ("${firstNotNull(wf:conf('b'), trim(wf:conf(\"a\")))}", "x"),
            (r"${replaceAll('2024-05', '(\\d+)-(\\d+)', '$2x$10\\$')}", "05x20240$"),
            ("${appendAll('/a,/b,', '/*', ',')}", "/a/*,/b/*"),
            ("${urlEncode('a b/é*')}", "a+b%2F%C3%A9*"),
        ] {
            assert_eq!(evaluate(text), value);
        }
    }

    #[test]
    fn what_only_a_running_workflow_knows_is_named() {
        let text = "${wf:actionData('a')['b']}";
        assert_eq!(evaluate(text), "function `wf:actionData` with 1 argument(s) has no counterpart");
    }
}
