//! Floats as Java 19's `Double.toString` and `Float.toString` print them.

use crate::append;

pub(crate) fn print_f64(number: f64, out: &mut Vec<u8>) {
    let smallest = Smallest { steps: number.abs().to_bits(), step: 4.940_656_458_412_465, exponent: -324 };
    print(ryu::Buffer::new().format(number), smallest, out);
}

pub(crate) fn print_f32(number: f32, out: &mut Vec<u8>) {
    let smallest = Smallest { steps: number.abs().to_bits().into(), step: 1.401_298_464_324_817, exponent: -45 };
    print(ryu::Buffer::new().format(number), smallest, out);
}

/// A subnormal number is `steps` times the type's smallest, which is `step` × 10^`exponent`.
struct Smallest {
    steps: u64,
    step: f64,
    exponent: i32,
}

impl Smallest {
    /// Java picks the closest of at least two digits. That differs from one digit and a zero only
    /// where neighbouring floats are over a hundredth apart.
    fn two_digits(&self) -> Option<(u64, i32)> {
        if !(1..1000).contains(&self.steps) {
            return None;
        }
        let (mut scaled, mut exponent) = (self.steps as f64 * self.step * 10.0, self.exponent - 1);
        while scaled >= 100.0 {
            (scaled, exponent) = (scaled / 10.0, exponent + 1);
        }
        Some(((scaled + 0.5) as u64, exponent))
    }
}

/// Reads unsigned decimal text as digits × 10^exponent, with no zero at the end of the digits.
fn digits_of(text: &str) -> (u64, i32) {
    let (mantissa, exponent) = text.split_once('e').map_or((text, 0), |(m, e)| (m, e.parse().unwrap_or(0)));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole.bytes().chain(fraction.bytes()).fold(0, |all, digit| all * 10 + u64::from(digit - b'0'));
    trimmed((digits, exponent - fraction.len() as i32))
}

fn trimmed((mut digits, mut exponent): (u64, i32)) -> (u64, i32) {
    while digits != 0 && digits % 10 == 0 {
        (digits, exponent) = (digits / 10, exponent + 1);
    }
    (digits, exponent)
}

fn print(shortest: &str, smallest: Smallest, out: &mut Vec<u8>) {
    let unsigned = shortest.trim_start_matches('-');
    append(out, &shortest.as_bytes()[..shortest.len() - unsigned.len()]);
    let (digits, exponent) = match unsigned {
        "inf" => return append(out, b"Infinity"),
        "NaN" | "0.0" => return append(out, unsigned.as_bytes()),
        _ => match digits_of(unsigned) {
            one @ (0..10, _) => smallest.two_digits().map_or(one, trimmed),
            several => several,
        },
    };
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(digits).as_bytes();
    let magnitude = digits.len() as i32 - 1 + exponent;
    let mut with_point = |at: usize| {
        let (whole, fraction) = digits.split_at(at.min(digits.len()));
        append(out, whole);
        append(out, &b"0000000."[7 - (at - whole.len())..]);
        append(out, if fraction.is_empty() { b"0" } else { fraction });
    };
    match magnitude {
        0..7 => with_point(magnitude as usize + 1),
        -3..0 => {
            append(out, &b"0.00"[..(1 - magnitude) as usize]);
            append(out, digits);
        }
        _ => {
            with_point(1);
            out.push(b'E');
            append(out, itoa::Buffer::new().format(magnitude).as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Value;

    #[test]
    fn floats_print_as_java_prints_them() {
        let doubles = [
            (100.0, "100.0"),
            (-0.0, "-0.0"),
            (0.001, "0.001"),
            (0.000_99, "9.9E-4"),
            (9_999_999.5, "9999999.5"),
            (1e6, "1000000.0"),
            (1e7, "1.0E7"),
            (2e23, "2.0E23"),
            (5e-324, "4.9E-324"),
            (1e-323, "9.9E-324"),
            (f64::MAX, "1.7976931348623157E308"),
            (f64::NEG_INFINITY, "-Infinity"),
            (f64::NAN, "NaN"),
        ];
        for (number, text) in doubles {
            assert_eq!(Value::F64(number).to_string(), text);
        }
        assert_eq!(Value::F32(1e-45).to_string(), "1.4E-45");
        assert_eq!(Value::F32(0.1).to_string(), "0.1");
    }
}
