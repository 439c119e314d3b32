//! Reads a feed or an OAI-PMH reply one item at a time, and gets past what XML forbids.
//!
//! Repositories pass on whatever was pasted into their forms. A strict parser would lose every
//! record after the first control character, stray `<` or byte of another encoding.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Result, bail, ensure};
use quick_xml::escape::escape;
use quick_xml::events::{BytesStart, Event};

/// The most that one item, with what stands outside all items, may take in memory.
pub const MAX_ITEM_BYTES: usize = 8 << 20;
const MAX_DEPTH: usize = 128;
/// What an element or an attribute costs besides its text.
const NODE_BYTES: usize = 256;
/// Items lie at most this far below the root, as in `OAI-PMH/ListRecords/record`.
const ITEM_DEPTH: usize = 2;
/// Stands for a `<` that opens no tag. XML forbids the character, so it is free for the purpose.
const STRAY_BRACKET: u8 = 1;
const XML: &str = "http://www.w3.org/XML/1998/namespace";

/// An element, with all that is in it.
#[derive(Debug, Default)]
pub struct Element {
    pub namespace: String,
    pub name: String,
    /// Its own `xml:lang`, or the nearest above it.
    pub language: String,
    /// Whether something in it had to be mended.
    pub is_mended: bool,
    /// Whether part of it was left out, at a limit.
    pub is_cut: bool,
    /// The `xml:base` values that apply, outermost first.
    bases: Vec<String>,
    /// Names as written, and values.
    attributes: Vec<(String, String)>,
    /// The namespaces that the attributes' prefixes stand for.
    borrowed: Vec<(String, String)>,
    content: Vec<Node>,
}

#[derive(Debug)]
enum Node {
    Text(String),
    Element(Element),
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.trim())
    }

    pub fn children(&self) -> impl Iterator<Item = &Element> {
        self.content.iter().filter_map(|node| match node {
            Node::Element(child) => Some(child),
            Node::Text(_) => None,
        })
    }

    /// The children of this name that are not extensions from another namespace.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children()
            .filter(move |child| child.name == name && child.namespace == self.namespace)
    }

    pub fn child<'a>(&'a self, name: &'a str) -> Option<&'a Element> {
        self.all(name).next()
    }

    /// The text of a child, unless it has none.
    pub fn field(&self, name: &str) -> Option<String> {
        Some(self.child(name)?.text()).filter(|text| !text.is_empty())
    }

    /// All the text within, trimmed.
    pub fn text(&self) -> String {
        fn gather(element: &Element, all: &mut String) {
            for node in &element.content {
                match node {
                    Node::Text(text) => all.push_str(text),
                    Node::Element(child) => gather(child, all),
                }
            }
        }
        let mut all = String::new();
        gather(self, &mut all);
        all.trim().to_owned()
    }

    /// An address that is written in this element of the document at `url`.
    pub fn resolve(&self, url: &url::Url, address: &str) -> Option<url::Url> {
        let mut steps = self.bases.iter().map(String::as_str).chain([address]);
        steps.try_fold(url.clone(), |base, step| base.join(step).ok())
    }

    /// The element as a document of its own.
    pub fn to_xml(&self) -> String {
        let mut xml = String::new();
        self.write("", &mut xml);
        xml
    }

    fn write(&self, outer_namespace: &str, xml: &mut String) {
        xml.extend(["<", &self.name]);
        if self.namespace != outer_namespace {
            xml.extend([" xmlns=\"", &escape(&self.namespace), "\""]);
        }
        for (name, value) in self.borrowed.iter().chain(&self.attributes) {
            xml.extend([" ", name, "=\"", &escape(value), "\""]);
        }
        xml.push('>');
        for node in &self.content {
            match node {
                Node::Text(text) => xml.push_str(&escape(text)),
                Node::Element(child) => child.write(&self.namespace, xml),
            }
        }
        xml.extend(["</", &self.name, ">"]);
    }
}

/// Hands each element that is named among `items` to `each`, and gives the root with the rest.
pub fn read(
    body: &mut dyn Read,
    items: &[&str],
    each: &mut dyn FnMut(Element) -> Result<()>,
) -> Result<Element> {
    let text = BufReader::new(Brackets(crate::site::decoded_listing(body)));
    let mut xml = quick_xml::Reader::from_reader(text);
    let config = xml.config_mut();
    (config.allow_dangling_amp, config.allow_unmatched_ends) = (true, true);
    (config.expand_empty_elements, config.check_end_names) = (true, false);
    let (mut buffer, mut tree) = (Vec::new(), Tree::default());
    loop {
        buffer.clear();
        let closing = match xml.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) => tree.open(&tag, items).map(|()| 0)?,
            Ok(Event::End(tag)) => tree.closed_by(tag.name().0),
            Ok(Event::Text(text)) => tree.add_text(&text),
            Ok(Event::CData(text)) => tree.add_text(&text),
            Ok(Event::GeneralRef(name)) => {
                tree.add_text(&htmlize::unescape(format!("&{};", &*name)))
            }
            Err(quick_xml::Error::Io(error)) if error.kind() == io::ErrorKind::QuotaExceeded => {
                bail!("it is larger than 50 MiB")
            }
            Err(quick_xml::Error::Io(error)) => bail!("it cannot be read: {error}"),
            Ok(Event::Eof) | Err(_) => bail!("it is not XML, or is cut short"),
            Ok(_) => 0,
        };
        for _ in 0..closing {
            if let Some(root) = tree.close(each)? {
                return Ok(root);
            }
        }
    }
}

/// The name of the root element, from the start of a document.
pub fn root_name(body: &mut dyn Read) -> Option<String> {
    const OPENING_BYTES: u64 = 64 * 1024;
    let text = crate::site::decoded_listing(body).take(OPENING_BYTES);
    let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(text), Vec::new());
    loop {
        match xml.read_event_into(&mut buffer).ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(split(tag.name().0).1.to_owned()),
            Event::Eof => return None,
            _ => {}
        }
    }
}

#[derive(Default)]
struct Tree {
    open: Vec<Open>,
    held_bytes: usize,
    /// What was held when the open item began.
    before_item: Option<usize>,
}

struct Open {
    element: Element,
    written: String,
    declared: foldhash::HashMap<String, String>,
    is_item: bool,
}

impl Tree {
    fn open(&mut self, tag: &BytesStart<'_>, items: &[&str]) -> Result<()> {
        ensure!(self.open.len() < MAX_DEPTH, "it is nested too deep");
        let (prefix, name) = split(tag.name().0);
        let is_item = self.before_item.is_none()
            && (1..=ITEM_DEPTH).contains(&self.open.len())
            && items.contains(&name);
        if is_item {
            self.before_item = Some(self.held_bytes);
        }
        let (mut element, mut declared) = (Element::default(), foldhash::HashMap::default());
        if let Some(parent) = self.open.last().filter(|_| !self.is_full()) {
            element.language.clone_from(&parent.element.language);
            element.bases.clone_from(&parent.element.bases);
        }
        for attribute in tag.attributes().with_checks(false).flatten() {
            let key = attribute.key.0;
            if !self.hold(NODE_BYTES + key.len() + attribute.value.len()) {
                break;
            }
            let value = mended(&htmlize::unescape_attribute(&*attribute.value));
            match split(key) {
                ("", "xmlns") => drop(declared.insert(String::new(), value)),
                ("xmlns", prefix) => drop(declared.insert(prefix.to_owned(), value)),
                ("xml", "base") => element.bases.push(value),
                _ => element.attributes.push((key.to_owned(), value)),
            }
        }
        if let Some(language) = element.attribute("xml:lang") {
            element.language = language.to_owned();
        }
        let namespace = |prefix: &str| {
            let scopes = self.open.iter().rev().map(|open| &open.declared);
            let mut scopes = [&declared].into_iter().chain(scopes);
            let found = scopes.find_map(|scope| scope.get(prefix));
            found.map_or(if prefix == "xml" { XML } else { "" }, String::as_str)
        };
        let mut bytes = NODE_BYTES + 2 * tag.name().0.len() + element.language.len();
        bytes += element.bases.iter().map(String::len).sum::<usize>();
        let prefixes = element.attributes.iter().map(|(key, _)| split(key).0);
        let prefixes: std::collections::BTreeSet<_> = prefixes.collect();
        for used in prefixes.into_iter().filter(|it| !matches!(*it, "" | "xml")) {
            bytes += namespace(used).len();
            if bytes < MAX_ITEM_BYTES {
                let declaration = (format!("xmlns:{used}"), namespace(used).to_owned());
                element.borrowed.push(declaration);
            }
        }
        if !self.is_full() {
            element.namespace = namespace(prefix).to_owned();
        }
        element.name = name.to_owned();
        element.is_cut = !self.hold(bytes + element.namespace.len());
        self.open.push(Open {
            element,
            written: tag.name().0.to_owned(),
            declared,
            is_item,
        });
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.held_bytes > MAX_ITEM_BYTES
    }

    fn hold(&mut self, bytes: usize) -> bool {
        self.held_bytes = self.held_bytes.saturating_add(bytes);
        !self.is_full()
    }

    /// Gives the number of elements that this closes, which is none.
    fn add_text(&mut self, text: &str) -> usize {
        let is_between_items = self.before_item.is_none() && text.trim().is_empty();
        let fits = is_between_items || self.hold(text.len());
        let Some(Open { element, .. }) = self.open.last_mut().filter(|_| !is_between_items) else {
            return 0;
        };
        element.is_cut |= !fits;
        if fits {
            element.is_mended |= text.contains(is_forbidden);
            match element.content.last_mut() {
                Some(Node::Text(before)) => before.push_str(&mended(text)),
                _ => element.content.push(Node::Text(mended(text))),
            }
        }
        0
    }

    /// How many elements an end tag closes: those that were left open within its own, too.
    fn closed_by(&mut self, name: &str) -> usize {
        let inner = self.open.iter().rev().position(|open| open.written == name);
        if let (None | Some(1..), Some(open)) = (inner, self.open.last_mut()) {
            open.element.is_mended = true;
        }
        inner.map_or(0, |inner| inner + 1)
    }

    /// Gives the root, once that is closed.
    fn close(&mut self, each: &mut dyn FnMut(Element) -> Result<()>) -> Result<Option<Element>> {
        let Some(closed) = self.open.pop() else {
            return Ok(None);
        };
        let element = closed.element;
        match self.open.last_mut() {
            None if element.is_cut => bail!("it has more than 8 MiB outside its records"),
            None => return Ok(Some(element)),
            Some(_) if closed.is_item => {
                self.held_bytes = self.before_item.take().unwrap_or_default();
                each(element)?;
            }
            Some(parent) => {
                parent.element.is_mended |= element.is_mended;
                parent.element.is_cut |= element.is_cut;
                if !element.is_cut {
                    parent.element.content.push(Node::Element(element));
                }
            }
        }
        Ok(None)
    }
}

fn split(name: &str) -> (&str, &str) {
    name.split_once(':').unwrap_or(("", name))
}

/// XML 1.0 section 2.2, and what the decoder puts for bytes that make no character.
fn is_forbidden(letter: char) -> bool {
    matches!(letter, '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFD}'..='\u{FFFF}')
}

fn mended(text: &str) -> String {
    let mend = |letter: char| match letter {
        _ if letter == char::from(STRAY_BRACKET) => Some('<'),
        // A word processor's line and page breaks.
        '\x0B' | '\x0C' => Some(' '),
        // It shows where a letter was lost.
        '\u{FFFD}' => Some(letter),
        _ => Some(letter).filter(|&letter| !is_forbidden(letter)),
    };
    text.replace("\r\n", "\n")
        .chars()
        .filter_map(mend)
        .collect()
}

/// Hides from the parser each `<` that no name follows, as in `p < 0.05`.
struct Brackets<R>(R);

impl<R: BufRead> Read for Brackets<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let mut next = self.0.fill_buf()?.first().copied().unwrap_or(b' ');
        for byte in buffer[..count].iter_mut().rev() {
            let opens = next.is_ascii_alphabetic() || !next.is_ascii() || b"/!?_".contains(&next);
            next = *byte;
            match *byte {
                b'<' if !opens => *byte = STRAY_BRACKET,
                STRAY_BRACKET => *byte = 0,
                _ => {}
            }
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn items(xml: &[u8]) -> Result<Vec<Element>> {
        let mut items = Vec::new();
        read(&mut &*xml, &["i"], &mut |item| {
            items.push(item);
            Ok(())
        })?;
        Ok(items)
    }

    #[test]
    fn what_xml_forbids_costs_no_item() {
        for (written, meant) in [
            (&b"Ink\x0Band \xFFpaper"[..], "Ink and \u{FFFD}paper"),
            (b"a&#11;b\x01c", "a bc"),
            (b"p < 0.05, it's <3", "p < 0.05, it's <3"),
            (b"a <br> b", "a  b"),
            (b"a</b>", "a"),
        ] {
            let xml = [b"<r><i><t>", written, b"</t></i><i>R&D &eacute;</i></r>"].concat();
            let items = items(&xml).unwrap();
            assert_eq!((items[0].text(), items[0].is_mended), (meant.into(), true));
            assert_eq!(
                (items[1].text(), items[1].is_mended),
                ("R&D é".into(), false)
            );
        }
    }

    #[test]
    fn namespaces_languages_and_bases_are_inherited() {
        let xml = br#"<r xmlns="urn:r" xmlns:x="urn:x" xml:lang="de" xml:base="/a/">
            <i xml:base="b/"><x:t x:n="&quot;">1&lt;2</x:t></i></r>"#;
        let items = items(xml).unwrap();
        let title = items[0].children().next().unwrap();
        assert_eq!((&*title.namespace, &*title.language), ("urn:x", "de"));
        let url = title.resolve(&"http://a.test/feed".parse().unwrap(), "c");
        assert_eq!(url.unwrap().as_str(), "http://a.test/a/b/c");
        let alone = r#"<t xmlns="urn:x" xmlns:x="urn:x" x:n="&quot;">1&lt;2</t>"#;
        assert_eq!(title.to_xml(), alone);
    }

    #[test]
    fn a_huge_item_is_cut_and_the_next_is_whole() {
        let huge = "x".repeat(MAX_ITEM_BYTES);
        let xml = format!("<r><i><id>1</id><t>{huge}</t></i><i><id>2</id></i></r>");
        let items = items(xml.as_bytes()).unwrap();
        let seen: Vec<_> = items.iter().map(|it| (it.text(), it.is_cut)).collect();
        assert_eq!(seen, [("1".into(), true), ("2".into(), false)]);
    }

    #[test]
    fn a_document_that_is_cut_short_or_too_deep_is_refused() {
        assert!(items(b"<r><i>1</i><i>").is_err());
        assert!(items("<a>".repeat(100_000).as_bytes()).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_without_a_tag_stays_in_its_item(text in "([^<]|< |<[0-9])*") {
            let items = items(format!("<r><i>{text}</i><i>end</i></r>").as_bytes()).unwrap();
            prop_assert_eq!(items.len(), 2);
            prop_assert_eq!(items[1].text(), "end");
        }
    }
}
