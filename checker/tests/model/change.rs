//! Changes to a finished pair: those that a compiler makes to tidy code, and mistakes.

use crate::code::{Action, Code, Extra, Place, Role, Statement};
use crate::generate::Generator;
use crate::parts::{Part, Parts};
use crate::random::Random;

/// Every edge and jump.
fn transfers(code: &mut Code) -> Vec<&mut Statement> {
    let mut all = Vec::new();
    for statement in code.blocks.iter_mut().flatten() {
        match statement.action {
            Action::Jump(_) => all.push(statement),
            _ => all.extend(&mut statement.edges),
        }
    }
    all
}

fn target(transfer: &mut Statement) -> &mut u32 {
    match &mut transfer.action {
        Action::Edge(block) | Action::Jump(block) => block,
        _ => unreachable!("only edges and jumps are asked"),
    }
}

fn pick<'a, T>(random: &mut Random, mut items: Vec<&'a mut T>) -> Option<&'a mut T> {
    (!items.is_empty()).then(|| items.swap_remove(random.below(items.len())))
}

fn jump(block: usize) -> Statement {
    Statement::new(Action::Jump(block as u32), Vec::new())
}

/// Keeps the meaning, unless it redirects an edge that takes no code.
pub fn tidy(code: &mut Code, random: &mut Random, parts: &mut Parts) -> Option<()> {
    let (count, block) = (code.blocks.len(), random.below(code.blocks.len()));
    let part = match random.below(9) {
        0..2 => {
            let to = std::mem::replace(target(pick(random, transfers(code))?), count as u32);
            code.blocks.push(vec![jump(to as usize)]);
            Part::EmptyBlock
        }
        2..4 => {
            let onward = |block: &Vec<Statement>| match block[0].action {
                Action::Jump(to) if block[0].operands.is_empty() => Some(to),
                _ => None,
            };
            let onward: Vec<Option<u32>> = code.blocks.iter().map(onward).collect();
            let mut targets: Vec<&mut u32> = transfers(code).into_iter().map(target).collect();
            targets.retain(|to| onward[**to as usize].is_some());
            let to = pick(random, targets)?;
            *to = onward[*to as usize]?;
            Part::Threaded
        }
        4..6 => {
            let cut = random.below(code.blocks[block].len());
            let tail = code.blocks[block].split_off(cut);
            code.blocks[block].push(jump(count));
            code.blocks.push(tail);
            Part::Cut
        }
        6..8 => {
            // If the other block has more predecessors it stays for them, so this duplicates too.
            let Action::Jump(to) = code.blocks[block].last()?.action else { return None };
            let tail = code.blocks[to as usize].clone();
            code.blocks[block].last_mut()?.action = Action::Copy;
            code.blocks[block].extend(tail);
            Part::Joined
        }
        _ => {
            code.blocks.rotate_right(block);
            code.entry = (code.entry + block) % count;
            for to in transfers(code).into_iter().map(target) {
                *to = (*to + block as u32) % count as u32;
            }
            Part::Renumbered
        }
    };
    parts.note(part, true);
    Some(())
}

/// Makes a change that is often a mistake, but leaves the function well formed.
pub fn mutate(pair: &mut Generator) -> Option<()> {
    let other_places = [1, 2, 3].map(|width| pair.place(width, 0));
    let Generator { before, after, random, homes, .. } = pair;
    let code = if random.one_in(8) { before } else { after };
    let (count, block) = (code.blocks.len(), random.below(code.blocks.len()));
    let nth = random.below(code.blocks[block].len());
    let is_inner = nth + 1 < code.blocks[block].len();
    // Wrong values are the hard part, and any other fault would be reported first.
    let is_opaque = matches!(code.blocks[block][nth].action, Action::Opaque(..));
    let may_move = is_inner && (!is_opaque || random.one_in(8));
    match random.below(24) {
        0..3 | 8..12 if may_move => drop(code.blocks[block].remove(nth)),
        3..5 if may_move && nth > 0 => code.blocks[block].swap(nth - 1, nth),
        5 if random.one_in(3) => {
            *target(pick(random, transfers(code))?) = random.below(count) as u32
        }
        6 if random.one_in(4) => code.frame -= random.below(code.frame.into()) as u8,
        7 if random.one_in(4) => {
            let mut edges = transfers(code);
            edges.retain(|it| matches!(it.action, Action::Edge(_)));
            pick(random, edges)?.extras.push(Extra::NoCode);
        }
        _ => {
            let mut all: Vec<&mut Statement> = code.blocks.iter_mut().flatten().collect();
            all.retain(|it| it.action != Action::Stop);
            let mut statement = pick(random, all)?;
            if !statement.edges.is_empty() && random.one_in(2) {
                statement = pick(random, statement.edges.iter_mut().collect())?;
            }
            let home = homes[random.below(homes.len())];
            let home = random.pick(&home);
            mutate_statement(statement, random, home, other_places)?;
        }
    }
    Some(())
}

fn mutate_statement(
    it: &mut Statement,
    random: &mut Random,
    home: Place,
    others: [Place; 3],
) -> Option<()> {
    let (only_moves, nth) = (it.only_moves(), random.below(it.operands.len()));
    let effects =
        [Extra::Clobber, Extra::EarlyClobber, Extra::Destroy, Extra::Destroy, Extra::Zero];
    match (random.below(20), &mut it.action) {
        (0..2, _) => it.extras.push(random.pick(&effects)(home)),
        (2, _) => it.extras.push(random.pick(&effects)(home.part(home.width() - 1..home.width()))),
        (3, Action::Opaque(_, immediate) | Action::Pure(_, immediate)) if nth == 0 => {
            *immediate ^= 1
        }
        (4, Action::Pure(opcode, _)) => *opcode ^= 1,
        (5, _) => {
            let result = it.operands.get_mut(nth).filter(|it| it.role.is_result())?;
            result.zeroes = result.zeroes.xor(Some(home));
        }
        (6, _) => it.operands.get_mut(nth)?.place.alignment = 4,
        (7, _) => {
            let is_result = it.operands.get(nth)?.role.is_result();
            it.edges.last_mut().filter(|_| is_result)?.extras.push(Extra::Withhold(nth));
        }
        (8..11, Action::Pure(..)) => {
            let operand = it.operands.get_mut(nth)?;
            operand.role = if operand.role.is_result() { Role::EarlyResult } else { Role::LateUse };
        }
        (8..11, _) if only_moves => {
            for end in it.operands.chunks_mut(2).nth(nth / 2)? {
                end.place = end.place.part(0..1);
            }
        }
        (11..13, _) if only_moves && it.operands.len() > 1 => {
            drop(it.operands.drain(nth & !1..=nth | 1))
        }
        (11, _) if nth == 1 => it.operands[nth].place = others[random.below(3)],
        _ => {
            let place = &mut it.operands.get_mut(nth)?.place;
            *place = if home.width() == place.width() { home } else { others[place.width() - 1] };
        }
    }
    Some(())
}
