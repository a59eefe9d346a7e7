//! Reads the text of one machine function.

use super::mir::{Block, Function, Inst, Operand, Register};

/// Why a function is not judged.
pub type Reason = String;

pub fn parse(text: &str) -> Result<Function<'_>, Reason> {
    // An instruction takes some hundred bytes, and has about four operands.
    let (insts, operands) =
        (Vec::with_capacity(text.len() / 64), Vec::with_capacity(text.len() / 16));
    let mut function = Function { insts, operands, ..Function::default() };
    for line in text.lines().skip(1) {
        let line = without_index(line).trim_ascii();
        let unreadable = || format!("cannot read `{}`", line.chars().take(200).collect::<String>());
        read_line(&mut function, line).ok_or_else(unreadable)?;
    }
    if function.blocks.is_empty() {
        return Err("the function has no block".into());
    }
    Ok(function)
}

/// Without `128B` in front.
fn without_index(line: &str) -> &str {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    line[digits..].strip_prefix('B').filter(|_| digits > 0).unwrap_or(line)
}

/// The number at the start of a text, and the rest.
fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

fn read_line<'a>(function: &mut Function<'a>, line: &'a str) -> Option<()> {
    if let Some(rest) = line.strip_prefix("bb.") {
        let (start, is_landing_pad) = (function.insts.len(), rest.contains("landing-pad"));
        let block = Block {
            number: number(rest)?.0,
            is_landing_pad,
            insts: start..start,
            ..Block::default()
        };
        function.blocks.push(block);
        return Some(());
    }
    let Some(block) = function.blocks.last_mut() else { return read_heading(function, line) };
    if line.is_empty() || line.starts_with([';', '#']) || line.starts_with("DBG_") {
        return Some(());
    }
    if let Some(rest) = line.strip_prefix("successors:") {
        let targets = rest.split(';').next()?.split("%bb.").skip(1);
        block.successors = targets.map(|it| Some(number(it)?.0)).collect::<Option<_>>()?;
    } else if let Some(rest) = line.strip_prefix("liveins:") {
        block.live_ins = rest;
    } else {
        block.insts.end += 1;
        function.insts.push(read_inst(line, &mut function.operands)?);
    }
    Some(())
}

fn read_heading<'a>(function: &mut Function<'a>, line: &'a str) -> Option<()> {
    if line.strip_prefix("fi#").is_some_and(|rest| !rest.starts_with('-')) {
        // An object that is dead, or of variable size, has none.
        function
            .frame
            .push(line.split_once("size=").and_then(|it| number(it.1)).map_or(0, |it| it.0));
    } else if line.starts_with("cp#") {
        function.constants.push(line.split_once(": ")?.1.rsplit_once(", align")?.0);
    }
    Some(())
}

fn read_inst<'a>(text: &'a str, operands: &mut Vec<Operand<'a>>) -> Option<Inst<'a>> {
    let (first, mut rest) = (operands.len(), text);
    let opcode = loop {
        let (register, after) = flags(rest);
        if !after.starts_with(['%', '$']) {
            let opcode;
            (opcode, rest) = after.split_at(word_length(after));
            break opcode;
        }
        rest = read_register(after, Register { is_def: true, ..register }, operands)?;
        rest = rest.strip_prefix(", ").or(rest.strip_prefix(" = "))?;
    };
    let memory = loop {
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
        match rest.as_bytes() {
            [] | [b';', ..] => break "",
            [b':', b':', ..] => break rest,
            [b'{' | b'}', ..] => return None,
            _ => rest = read_operand(rest, operands)?,
        }
    };
    if opcode.starts_with("INLINEASM") {
        // Its text and its flags are two operands, which are printed as one.
        for operand in &mut operands[first..] {
            if let Operand::Register(Register { tie: Some(def), .. }) = operand {
                *def = def.checked_sub(1)?;
            }
        }
    }
    (!opcode.is_empty()).then_some(Inst { text, opcode, operands: first..operands.len(), memory })
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Reads the words in front of a register or an opcode. Only those have no capital letter.
fn flags(mut text: &str) -> (Register<'_>, &str) {
    let mut register = Register::default();
    loop {
        let length =
            text.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte == b'-').count();
        let (word, Some(rest)) = (&text[..length], text[length..].strip_prefix(' ')) else {
            return (register, text);
        };
        match word {
            "def" => register.is_def = true,
            "implicit" => register.is_implicit = true,
            "implicit-def" => (register.is_def, register.is_implicit) = (true, true),
            "dead" => register.is_dead = true,
            "undef" => register.is_undef = true,
            "early-clobber" => register.is_early = true,
            _ => {}
        }
        text = rest;
    }
}

/// Returns the text after it.
fn read_operand<'a>(text: &'a str, operands: &mut Vec<Operand<'a>>) -> Option<&'a str> {
    let (register, after) = flags(text);
    if matches!(after.as_bytes(), [b'%', b'0'..=b'9', ..] | [b'$', b'a'..=b'z', ..]) {
        return read_register(after, register, operands);
    }
    if let Some(mask) = text.strip_prefix("<regmask") {
        let (mask, rest) = mask.split_once('>')?;
        operands.push(Operand::Mask(mask));
        return Some(rest);
    }
    let (operand, rest) = text.split_at(operand_length(text));
    if let Some(object) = operand.strip_prefix("%stack.") {
        operands.push(Operand::Frame(number(object)?.0, operand));
    } else if !operand.starts_with("debug-") {
        operands.push(Operand::Other(operand));
    }
    (!operand.is_empty()).then_some(rest)
}

/// Up to the first separator that is in no brackets and no quotes.
fn operand_length(text: &str) -> usize {
    let (bytes, mut depth, mut is_quoted) = (text.as_bytes(), 0, false);
    let end = bytes.iter().enumerate().position(|(at, byte)| {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'<' => depth += 1,
            b')' | b']' | b'>' => depth -= 1,
            b',' | b';' => return depth <= 0,
            b' ' => return depth <= 0 && bytes[at..].starts_with(b" :: "),
            _ => {}
        }
        false
    });
    end.unwrap_or(text.len())
}

/// Returns the text after it.
fn read_register<'a>(
    text: &'a str,
    mut register: Register<'a>,
    operands: &mut Vec<Operand<'a>>,
) -> Option<&'a str> {
    let word = |text: &'a str| text.split_at(word_length(text));
    let mut rest = &text[1..];
    if text.starts_with('$') {
        (register.name, rest) = word(rest);
    } else {
        let (own, after) = number(rest)?;
        (register.sub_register, rest) = after.strip_prefix('.').map_or(("", after), word);
        (register.name, rest) = word(rest.strip_prefix(':')?);
        register.number = Some(own);
    }
    if let Some(tie) = rest.strip_prefix("(tied-def ") {
        let (position, after) = number(tie)?;
        (register.tie, rest) = (Some(position.try_into().ok()?), after.strip_prefix(')')?);
    }
    operands.push(match register.name {
        "noreg" => Operand::Other("$noreg"),
        _ => Operand::Register(register),
    });
    Some(rest)
}
