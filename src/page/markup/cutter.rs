//! The states of the HTML standard's tokenizer that decide what is a tag and what is not.

use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter, memchr2, memchr3};

use super::open_tag::{OpenTag, read_name};
use super::{Attribute, Element, Name, Role, Tree, Window};

/// The longest named character reference has 33 bytes.
const REFERENCE_LIMIT_BYTES: usize = 40;

#[derive(Clone, Copy)]
enum State {
    Text,
    /// Text at the start of a block, where white space means nothing.
    BlockStart,
    Tag(OpenTag),
    Comment,
    /// A doctype, a processing instruction or a malformed tag: all up to the next `>`.
    BogusComment,
    Cdata,
    /// Text without tags, up to the end tag of this element.
    Raw(Element),
    Script(Escape),
}

/// Old pages hide scripts in `<!-- -->`, and those scripts write further scripts.
#[derive(Clone, Copy, PartialEq)]
enum Escape {
    None,
    Single,
    Double,
}

/// How many bytes a step used; `None` if it cannot tell what it sees without more of them.
type Step = Option<usize>;

/// Cuts one page into windows.
pub struct Cutter<'a, 'tree> {
    window: &'a mut Window,
    tree: &'a mut (dyn Tree + 'tree),
    is_xml: bool,
    state: State,
}

impl<'a, 'tree> Cutter<'a, 'tree> {
    pub fn new(window: &'a mut Window, tree: &'a mut (dyn Tree + 'tree), is_xml: bool) -> Self {
        // Where windows end must not depend on the last page.
        window.keeps_inline_tags = false;
        Self {
            window,
            tree,
            is_xml,
            state: State::BlockStart,
        }
    }

    /// Returns how much of `input` was used. The few bytes left must begin the next input.
    pub fn cut(&mut self, input: &str) -> usize {
        let mut rest = input;
        while !rest.is_empty() {
            let step = match self.state {
                State::Text => self.text(rest),
                State::BlockStart => Some(self.block_start(rest)),
                State::Tag(tag) => Some(self.tag(tag, rest, 0)).filter(|&used| used > 0),
                State::Comment => self.comment(rest.as_bytes()),
                State::BogusComment => Some(self.bogus_comment(rest.as_bytes())),
                State::Cdata => self.cdata(rest),
                State::Raw(element) => self.raw(element, rest),
                State::Script(escape) => self.script(escape, rest),
            };
            let Some(used) = step else { break };
            rest = &rest[used..];
        }
        input.len() - rest.len()
    }

    /// Ends the page. `rest` is what the last cut left.
    pub fn finish(&mut self, rest: &str) {
        self.window.drop_open_tag();
        let is_text = match self.state {
            State::Text => rest.starts_with('&') || matches!(rest, "<" | "</"),
            State::Raw(element) => is_shown(element.role),
            State::Cdata => true,
            _ => false,
        };
        if is_text {
            self.window
                .push_reference(&rest.replace('<', "&lt;"), self.tree);
        }
        self.window.parse(self.tree);
    }

    /// The encoding that the page has declared in all that was cut so far.
    pub fn declared_encoding(&mut self) -> Option<&'static Encoding> {
        self.window.parse(self.tree);
        self.tree.declared_encoding()
    }

    fn block_start(&mut self, rest: &str) -> usize {
        let text = rest.trim_ascii_start();
        if !text.is_empty() {
            self.state = State::Text;
        }
        rest.len() - text.len()
    }

    fn text(&mut self, rest: &str) -> Step {
        match *rest.as_bytes() {
            [b'<', letter, ..] if letter.is_ascii_alphabetic() => self.begin_tag(rest, false),
            [b'<', b'/', letter, ..] if letter.is_ascii_alphabetic() => self.begin_tag(rest, true),
            [b'<'] | [b'<', b'/'] => None,
            [b'<', b'!', ..] => self.declaration(rest.as_bytes()),
            [b'<', b'/' | b'?', ..] => self.enter(State::BogusComment, 2),
            _ => self.characters(rest, true),
        }
    }

    fn enter(&mut self, state: State, used: usize) -> Step {
        self.state = state;
        Some(used)
    }

    /// Writes the character at the start of `rest` as text, and any plain ones after it.
    fn characters(&mut self, rest: &str, has_references: bool) -> Step {
        let escaped = match rest.as_bytes()[0] {
            b'&' if has_references => return self.reference(rest),
            b'&' => "&amp;",
            b'<' => "&lt;",
            0 => "",
            _ => {
                let length = memchr3(b'<', b'&', 0, rest.as_bytes()).unwrap_or(rest.len());
                self.window.push_text(&rest[..length], self.tree);
                return Some(length);
            }
        };
        self.window.push_reference(escaped, self.tree);
        Some(1)
    }

    fn reference(&mut self, rest: &str) -> Step {
        let name = rest.bytes().skip(1).take(REFERENCE_LIMIT_BYTES);
        let length = 1 + name
            .take_while(|&b| b.is_ascii_alphanumeric() || b == b'#')
            .count();
        let next = *rest.as_bytes().get(length)?;
        let length = length + usize::from(next == b';');
        self.window.push_reference(&rest[..length], self.tree);
        if matches!(next, b'<' | b']' | 0) {
            // What comes next may be left out, and the text after it must not join the reference.
            self.window.begin_tag("wbr", false, self.tree);
            self.window.end_tag();
        }
        Some(length)
    }

    #[inline]
    fn begin_tag(&mut self, rest: &str, is_end: bool) -> Step {
        let start = 1 + usize::from(is_end);
        let (name, length) = read_name(&rest.as_bytes()[start..], false)?;
        let mut tag = OpenTag::new(Element::named(name), is_end);
        // Half of all tags are such as `<span>`, and change neither words nor links.
        if tag.element.role != Role::Inline || self.window.keeps_inline_tags {
            self.window
                .begin_tag(&rest[start..start + length], is_end, self.tree);
            tag.is_written = true;
        }
        Some(self.tag(tag, rest, start + length))
    }

    #[inline]
    fn tag(&mut self, mut tag: OpenTag, rest: &str, mut at: usize) -> usize {
        self.state = if !tag.read(rest, &mut at, self.window, self.tree) {
            State::Tag(tag)
        } else if tag.is_written {
            self.end_tag(&tag)
        } else {
            State::Text
        };
        at
    }

    /// Completes a tag, and returns the state that follows it.
    fn end_tag(&mut self, tag: &OpenTag) -> State {
        self.window.keeps_inline_tags |= tag.may_need_inline_tags();
        if tag.is_self_closing && (self.is_xml || self.window.keeps_inline_tags) {
            self.window.begin_value(Attribute::SelfClosing);
            self.window.end_value();
        }
        self.window.end_tag();
        let role = tag.element.role;
        let ordinary = if role.ends_block() {
            State::BlockStart
        } else {
            State::Text
        };
        let raw = match role {
            _ if tag.is_end || (tag.is_self_closing && self.is_xml) => return ordinary,
            Role::Script => State::Script(Escape::None),
            Role::Unseen | Role::Iframe => State::Raw(tag.element),
            _ if is_shown(role) => State::Raw(tag.element),
            _ => return ordinary,
        };
        if self.is_in_foreign_element() {
            ordinary
        } else {
            raw
        }
    }

    fn is_in_foreign_element(&mut self) -> bool {
        if self.window.keeps_inline_tags {
            self.window.parse(self.tree);
            return self.tree.is_in_foreign_element();
        }
        false
    }

    fn declaration(&mut self, rest: &[u8]) -> Step {
        if begins_with(rest, b"<!--")? {
            return match rest[4..] {
                [] | [b'-'] => None,
                [b'>', ..] => Some(5),
                [b'-', b'>', ..] => Some(6),
                _ => self.enter(State::Comment, 4),
            };
        }
        if begins_with(rest, b"<![CDATA[")? && (self.is_xml || self.is_in_foreign_element()) {
            return self.enter(State::Cdata, 9);
        }
        self.enter(State::BogusComment, 2)
    }

    fn comment(&mut self, rest: &[u8]) -> Step {
        let closes = |&at: &usize| rest[..at].ends_with(b"--") || rest[..at].ends_with(b"--!");
        if let Some(at) = memchr_iter(b'>', rest).find(closes) {
            return self.enter(State::Text, at + 1);
        }
        let undecided = rest
            .iter()
            .rev()
            .take(3)
            .take_while(|byte| b"-!".contains(byte));
        Some(rest.len() - undecided.count()).filter(|&used| used > 0)
    }

    fn bogus_comment(&mut self, rest: &[u8]) -> usize {
        let Some(at) = memchr(b'>', rest) else {
            return rest.len();
        };
        self.state = State::Text;
        at + 1
    }

    fn cdata(&mut self, rest: &str) -> Step {
        if begins_with(rest.as_bytes(), b"]]>")? {
            return self.enter(State::Text, 3);
        }
        let stop = memchr3(b']', b'<', b'&', &rest.as_bytes()[1..]);
        self.characters(&rest[..stop.map_or(rest.len(), |at| at + 1)], false)
    }

    fn raw(&mut self, element: Element, rest: &str) -> Step {
        if element.role != Role::Plaintext && begins_with_tag(rest, b"</", element.name)? {
            self.begin_tag(rest, true)
        } else if is_shown(element.role) {
            self.characters(rest, matches!(element.role, Role::Title | Role::Textarea))
        } else {
            Some(memchr(b'<', &rest.as_bytes()[1..]).map_or(rest.len(), |at| at + 1))
        }
    }

    fn script(&mut self, escape: Escape, rest: &str) -> Step {
        const SCRIPT: Name = Name::of("script");
        let bytes = rest.as_bytes();
        let next = match escape {
            Escape::Double if begins_with_tag(rest, b"</", SCRIPT)? => Escape::Single,
            _ if begins_with_tag(rest, b"</", SCRIPT)? => return self.begin_tag(rest, true),
            Escape::None if begins_with(bytes, b"<!--")? => Escape::Single,
            Escape::Single if begins_with_tag(rest, b"<", SCRIPT)? => Escape::Double,
            Escape::Single | Escape::Double if begins_with(bytes, b"-->")? => Escape::None,
            _ => escape,
        };
        let stop = match next {
            Escape::None => memchr(b'<', &bytes[1..]),
            _ => memchr2(b'<', b'-', &bytes[1..]),
        };
        self.enter(State::Script(next), stop.map_or(bytes.len(), |at| at + 1))
    }
}

/// Whether this is an element of raw text that a browser shows.
fn is_shown(role: Role) -> bool {
    matches!(
        role,
        Role::Title | Role::Textarea | Role::Xmp | Role::Plaintext
    )
}

/// `None` if `bytes` is too short to tell.
fn begins_with(bytes: &[u8], start: &[u8]) -> Option<bool> {
    match bytes.get(..start.len()) {
        Some(first) => Some(first == start),
        None => (!start.starts_with(bytes)).then_some(false),
    }
}

/// Whether `rest` begins with `opening` and then the whole of `name`; `None` if too short to tell.
fn begins_with_tag(rest: &str, opening: &[u8], name: Name) -> Option<bool> {
    let bytes = rest.as_bytes();
    if !begins_with(bytes, opening)? {
        return Some(false);
    }
    let bytes = &bytes[opening.len()..];
    let letters = bytes
        .iter()
        .take("plaintext".len())
        .take_while(|b| b.is_ascii_alphabetic());
    let (length, found) = letters.fold((0, Name::default()), |(n, name), &b| (n + 1, name.then(b)));
    let next = *bytes.get(length)?;
    Some(found == name && (next.is_ascii_whitespace() || matches!(next, b'/' | b'>')))
}
