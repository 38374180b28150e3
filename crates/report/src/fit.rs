//! Fits text into a number of terminal columns.

use abacist_launch::printable;
use std::ffi::OsStr;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Pads `text` with spaces on the right.
pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

/// Keeps the start of `text`.
pub fn cut_end(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    take_columns(text.chars(), columns.saturating_sub(1)).chain(['…']).collect()
}

/// Keeps both ends of `text`, and more of the last, where a path or a qualified name is most specific.
pub fn cut_middle(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let tail: Vec<char> = take_columns(text.chars().rev(), columns - columns / 3 - 1).collect();
    take_columns(text.chars(), columns / 3).chain(['…']).chain(tail.into_iter().rev()).collect()
}

fn take_columns(characters: impl Iterator<Item = char>, mut columns: usize) -> impl Iterator<Item = char> {
    characters.map_while(move |character| {
        columns = columns.checked_sub(character.width().unwrap_or(0))?;
        Some(character)
    })
}

/// Shortens a C++ or Rust name, giving up what tells least first: nested template arguments, then parameters, then
/// all template arguments, then the middle.
pub fn function_name(name: &str, columns: usize) -> String {
    let mut shortened = name.to_owned();
    for (brackets, depth) in [(['<', '>'], 2), (['(', ')'], 1), (['<', '>'], 1)] {
        if shortened.width() > columns {
            shortened = collapse(&shortened, brackets, depth);
        }
    }
    cut_middle(&shortened, columns)
}

/// Replaces the contents of the brackets at `depth` with an ellipsis.
fn collapse(name: &str, [open, close]: [char; 2], depth: usize) -> String {
    let mut kept = String::new();
    // For each open bracket: where its contents start in `kept`, and whether it holds arguments. Rust's
    // `<T as Trait>` and C++'s `(anonymous namespace)` start a path, and do not.
    let mut unclosed: Vec<(usize, bool)> = Vec::new();
    for character in name.chars() {
        let is_operator = open == '<' && kept.trim_end_matches(['<', '>', '=', '-']).ends_with("operator");
        if character == open && !is_operator {
            let starts_path =
                kept.is_empty() || kept.ends_with(if open == '(' { &[':', '.'][..] } else { &['<', ' '] });
            unclosed.push((kept.len() + 1, !starts_path));
        } else if character == close && !is_operator && !kept.ends_with('-') {
            let nesting = unclosed.iter().filter(|(_, holds_arguments)| *holds_arguments).count();
            if let Some((start, true)) = unclosed.pop()
                && nesting == depth
                && start < kept.len()
            {
                kept.replace_range(start.., "…");
            }
        }
        kept.push(character);
    }
    kept
}

/// A C++ function's name up to its parameters, if it has any.
pub fn without_parameters(name: &str) -> Option<&str> {
    let mut depth = 0;
    let start = name[..=name.rfind(')')?].rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    start.map(|start| &name[..start])
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn expand_tabs(line: &str) -> String {
    const TAB_STOP: usize = 8;
    let mut pieces = line.split('\t');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |start, piece| pad(&start, (start.width() + 1).next_multiple_of(TAB_STOP)) + piece)
}

/// The arguments on one line, with quotes where spaces would blur their bounds.
pub fn command_line(arguments: &[impl AsRef<OsStr>]) -> String {
    const MOST_ARGUMENTS: usize = 80;
    let quote = |word: String| if word.is_empty() || word.contains(' ') { format!("'{word}'") } else { word };
    let words = arguments.iter().take(MOST_ARGUMENTS).map(printable).map(quote);
    words.chain((arguments.len() > MOST_ARGUMENTS).then(|| "…".into())).collect::<Vec<_>>().join(" ")
}

/// The lines of one item of a list.
pub fn bullet(item: &str, columns: usize) -> Vec<String> {
    let lines = item.lines().flat_map(|line| wrap(&printable(line), columns - "  - ".len()));
    lines.enumerate().map(|(index, line)| format!("  {} {line}", if index == 0 { '-' } else { ' ' })).collect()
}

/// Breaks `text` between words. A word that is too long, such as a path, stays whole.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= columns => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_only_as_much_as_it_must() {
        let name = "std::vector<int, std::allocator<int> >::push_back(int const&)";
        assert_eq!(function_name(name, 61), name);
        assert_eq!(function_name(name, 60), "std::vector<int, std::allocator<…> >::push_back(int const&)");
        assert_eq!(function_name(name, 50), "std::vector<int, std::allocator<…> >::push_back(…)");
        assert_eq!(function_name(name, 30), "std::vector<…>::push_back(…)");
        assert_eq!(function_name(name, 21), "std::ve…:push_back(…)");
    }

    #[test]
    fn operators_and_path_starts_are_not_argument_lists() {
        assert_eq!(function_name("box<long>::operator<<(box<long>)", 21), "box<…>::operator<<(…)");
        assert_eq!(function_name("engine<long>::operator()()", 23), "engine<…>::operator()()");
        assert_eq!(function_name("(anonymous namespace)::f(long)", 27), "(anonymous namespace)::f(…)");
        assert_eq!(function_name("<Vec<fn() -> u8> as Drop>::drop", 22), "<Vec<…> as Drop>::drop");
    }

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(cut_end("日本語です", 6), "日本…");
        assert_eq!(pad("日本", 6), "日本  ");
    }
}
