//! Checks a request's arguments (3.6), and writes and reads resumption tokens (3.5).

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use oxrdf::NamedNodeRef;

/// The one metadata format.
pub const OAI_DC: &str = "oai_dc";
const TOKEN: &str = "resumptionToken";
const DAY_S: i64 = 86_400;

/// An error condition of the protocol, which is an ordinary reply.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: &'static str,
    pub message: String,
}

impl Fault {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message }
    }

    fn argument(message: impl Into<String>) -> Self {
        Self::new("badArgument", message)
    }

    pub fn token() -> Self {
        let message = "This is no token of this list; start the list again.";
        Self::new("badResumptionToken", message)
    }
}

/// The six verbs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Identify,
    ListMetadataFormats,
    ListSets,
    GetRecord,
    ListIdentifiers,
    ListRecords,
}

const SELECTORS: &[&str] = &["from", "until", "set", TOKEN];
/// Each verb with its name, its required arguments and its optional ones.
const VERBS: [(Verb, &str, &[&str], &[&str]); 6] = [
    (Verb::Identify, "Identify", &[], &[]),
    (
        Verb::ListMetadataFormats,
        "ListMetadataFormats",
        &[],
        &["identifier"],
    ),
    (Verb::ListSets, "ListSets", &[], &[TOKEN]),
    (
        Verb::GetRecord,
        "GetRecord",
        &["identifier", "metadataPrefix"],
        &[],
    ),
    (
        Verb::ListIdentifiers,
        "ListIdentifiers",
        &["metadataPrefix"],
        SELECTORS,
    ),
    (
        Verb::ListRecords,
        "ListRecords",
        &["metadataPrefix"],
        SELECTORS,
    ),
];

/// A request that is neither a `badVerb` nor a `badArgument`.
pub struct Request<'a> {
    pub verb: Verb,
    arguments: &'a [(String, String)],
    from: i64,
    until: i64,
}

/// A list, and a place in it. As a token it needs no state on the server, and never expires.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// The verb and the publication that it is for.
    list: String,
    pub from: i64,
    pub until: i64,
    /// How many have been sent.
    pub cursor: u64,
    /// The key to go on from, which holds even if another edition comes between two requests.
    pub key: u64,
    /// Empty for all.
    pub set: String,
}

impl<'a> Request<'a> {
    pub fn check(arguments: &'a [(String, String)]) -> Result<Self, Fault> {
        let mut given = arguments.iter().filter(|(name, _)| name == "verb");
        let verb = given.next().filter(|_| given.next().is_none());
        let known = verb.and_then(|(_, verb)| VERBS.iter().find(|known| known.1 == verb));
        let Some(&(verb, verb_name, required, optional)) = known else {
            let names = VERBS.map(|known| known.1).join(", ");
            return Err(Fault::new(
                "badVerb",
                format!("Give one verb of these: {names}."),
            ));
        };
        for (at, (name, value)) in arguments.iter().enumerate() {
            let is_allowed = [&["verb"], required, optional].concat().contains(&&**name);
            let problem = match () {
                () if !is_allowed => format!("{verb_name} takes no argument “{name}”."),
                () if arguments[..at].iter().any(|(other, _)| other == name) => {
                    format!("The argument {name} is repeated.")
                }
                () if !is_well_formed(name, value) => format!("“{value}” is no valid {name}."),
                () => continue,
            };
            return Err(Fault::argument(problem));
        }
        let mut request = Self {
            verb,
            arguments,
            from: i64::MIN,
            until: i64::MAX,
        };
        let has_token = request.get(TOKEN).is_some();
        if has_token && arguments.len() > 2 {
            return Err(Fault::argument(
                "Nothing but the verb goes with a resumptionToken.",
            ));
        }
        if let Some(name) = required
            .iter()
            .find(|name| !has_token && request.get(name).is_none())
        {
            return Err(Fault::argument(format!(
                "{verb_name} needs the argument {name}."
            )));
        }
        request.read_range()?;
        Ok(request)
    }

    /// Both bounds are inclusive, and of the same granularity (2.7.1, 3.3.1).
    fn read_range(&mut self) -> Result<(), Fault> {
        let [from, until] = ["from", "until"].map(|name| self.get(name).and_then(period));
        if from
            .zip(until)
            .is_some_and(|(from, until)| from.1 != until.1)
        {
            return Err(Fault::argument(
                "Give from and until both as days, or both as seconds.",
            ));
        }
        self.from = from.map_or(self.from, |(start, _)| start);
        self.until = until.map_or(self.until, |(start, length)| start + length - 1);
        match self.from <= self.until {
            true => Ok(()),
            false => Err(Fault::argument("The date in from is after that in until.")),
        }
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.arguments.iter().find(|(known, _)| known == name)?;
        Some(value)
    }

    /// The part of a list that is asked for, in the publication with this id.
    pub fn selection(&self, publication: u64) -> Result<Selection, Fault> {
        let list = format!("{:?}-{publication:x}", self.verb);
        match self.get(TOKEN) {
            Some(token) => Selection::read(token, list).ok_or_else(Fault::token),
            None => Ok(Selection {
                list,
                from: self.from.max(0),
                until: self.until,
                cursor: 0,
                key: 0,
                set: self.get("set").unwrap_or_default().into(),
            }),
        }
    }
}

impl Selection {
    fn read(token: &str, list: String) -> Option<Self> {
        let mut parts = token.splitn(6, '.');
        parts.next().filter(|&named| named == list)?;
        let mut number = || u64::from_str_radix(parts.next()?, 16).ok();
        Some(Self {
            list,
            from: number()?.try_into().ok()?,
            until: number()?.try_into().ok()?,
            cursor: number().filter(|&cursor| cursor <= u32::MAX.into())?,
            key: number()?,
            set: parts.next()?.into(),
        })
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            list,
            from,
            until,
            cursor,
            key,
            set,
        } = self;
        write!(out, "{list}.{from:x}.{until:x}.{cursor:x}.{key:x}.{set}")
    }
}

/// The reply repeats the arguments, so they must be of the types that its schema gives them.
fn is_well_formed(name: &str, value: &str) -> bool {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte);
    let is_word = |text: &str| !text.is_empty() && text.bytes().all(is_unreserved);
    match name {
        "identifier" => NamedNodeRef::new(value).is_ok(),
        "metadataPrefix" => is_word(value),
        "set" => value.split(':').all(is_word),
        "from" | "until" => period(value).is_some(),
        _ => true,
    }
}

/// The first second of a day or a moment, and its length in seconds.
fn period(text: &str) -> Option<(i64, i64)> {
    let shape = text.replace(|letter: char| letter.is_ascii_digit(), "0");
    let length = match shape.as_str() {
        "0000-00-00" => DAY_S,
        "0000-00-00T00:00:00Z" => 1,
        _ => return None,
    };
    let civil: DateTime = text.trim_end_matches('Z').parse().ok()?;
    let start = civil.duration_since(Offset::UTC.to_datetime(jiff::Timestamp::UNIX_EPOCH));
    Some((start.as_secs(), length))
}
