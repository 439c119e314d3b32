//! Reads the outline in two passes: first what exists, then what refers to it.

use anyhow::{Context, Result, anyhow, bail, ensure};
use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::syntax::{bracketed, cut, expand, items, read_iri, read_number, read_tagged, read_text};
use super::{NOTES, Sign, VERSION};
use crate::ontology::{
    Attribute, Axiom, Concept, ConceptId, ConceptKind, Label, LabelKind, Ontology, Relation,
    RelationTypeId, Value,
};
use crate::thesaurus::names::{Names, did_you_mean, fold, similar};
use crate::thesaurus::vocabulary::related;

/// Reading stops after this many faulty lines.
const MAX_ERRORS: usize = 10;
const MAX_NAMESPACES: usize = 1000;
const TAB_COLUMNS: usize = 4;

/// What the lines indented under a line speak of.
#[derive(Clone, Copy)]
enum Place {
    Top,
    Concept(ConceptId, Sign),
    Label(ConceptId, usize),
    Kind(RelationTypeId),
    Relation(usize),
    Node(u32),
    Nothing,
}

impl Place {
    fn keywords(self) -> &'static str {
        match self {
            Self::Top => {
                "haypile language iri threshold namespace relation node unless definition note"
            }
            Self::Concept(..) => {
                "broader related link same disjoint unless preferred alternative hidden iri id kind definition note"
            }
            Self::Kind(_) => "iri transitive symmetric inverse within domain range definition note",
            Self::Label(..) | Self::Relation(_) | Self::Node(_) => "definition note",
            Self::Nothing => "",
        }
    }
}

/// An `@` line that waits for the second pass.
struct Statement<'a> {
    line: usize,
    place: Place,
    key: &'a str,
    rest: &'a str,
    /// The place that it opened.
    opened: Place,
}

#[derive(Default)]
struct Reader {
    ontology: Ontology,
    names: Names,
    ids: HashMap<String, ConceptId>,
    kinds: HashMap<String, RelationTypeId>,
    nodes: HashMap<String, u32>,
}

/// Reads an outline. The error names each faulty line, up to a few.
pub fn read(text: &str) -> Result<Ontology> {
    let (mut reader, mut errors) = (Reader::default(), Vec::new());
    let (mut open, mut statements) = (Vec::<(usize, Place)>::new(), Vec::new());
    let text = text.replace("\r\n", "\n");
    for (line, whole) in (1..).zip(text.split(['\n', '\r'])) {
        let content = cut(whole.trim_start(), " # ").0;
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let indent = indentation(whole);
        open.truncate(open.partition_point(|&(above, _)| above < indent));
        let place = open.last().map_or(Place::Top, |&(_, place)| place);
        let opened = match content.strip_prefix('@') {
            Some(statement) => {
                let (key, rest) = cut(statement, " ");
                let (key, rest) = (key.trim_end_matches(':'), rest.unwrap_or_default());
                reader.declare(place, key, rest).map(|(opened, is_done)| {
                    statements.extend((!is_done).then_some(Statement {
                        line,
                        place,
                        key,
                        rest,
                        opened,
                    }));
                    opened
                })
            }
            None => reader.concept(place, content),
        };
        match opened {
            Ok(opened) => open.push((indent, opened)),
            Err(error) if errors.len() < MAX_ERRORS => errors.push((line, error)),
            Err(_) => break,
        }
    }
    reader.names = Names::new(&reader.ontology);
    let failures = statements
        .iter()
        .filter_map(|statement| Some((statement.line, reader.apply(statement).err()?)));
    errors.extend(failures.take(MAX_ERRORS - errors.len()));
    errors.sort_by_key(|&(line, _)| line);
    let errors: Vec<_> = errors
        .iter()
        .map(|(line, error)| format!("line {line}: {error:#}"))
        .collect();
    ensure!(errors.is_empty(), errors.join("\n"));
    Ok(reader.ontology)
}

/// An outline's comments, each as a line of its own that quotes what it stood beside.
pub fn comments(text: &str) -> impl Iterator<Item = String> {
    let comment = |line: &str| match cut(line, " # ") {
        _ if line.starts_with('#') => Some(line.to_owned()),
        (content, remark) => Some(format!("# {content}: {}", remark?)),
    };
    text.split(['\n', '\r']).map(str::trim).filter_map(comment)
}

fn indentation(line: &str) -> usize {
    let blanks = line.chars().take_while(|letter| letter.is_whitespace());
    blanks.fold(0, |column, blank| match blank {
        '\t' => (column + 1).next_multiple_of(TAB_COLUMNS),
        '\u{3000}' => column + 2,
        _ => column + 1,
    })
}

impl Reader {
    /// Reads a line such as `-car^2 | automobile | Auto@de`.
    fn concept(&mut self, place: Place, line: &str) -> Result<Place> {
        let (broader, inherited) = match place {
            Place::Top => (None, Sign::Topic),
            Place::Concept(id, sign) => (Some(id), sign),
            _ => bail!("a concept cannot stand under an @ line; indent it less"),
        };
        ensure!(
            !line.starts_with("- "),
            "write -term to count a term against the topic, or else drop the dash"
        );
        let line = line.trim_start_matches(['*', '•']).trim_start();
        let marked = Sign::MARKS
            .iter()
            .find_map(|&(mark, sign)| Some((line.strip_prefix(mark)?, sign)));
        let (line, sign) = marked.unwrap_or((line, inherited));
        let mut concept = Concept {
            weight: sign.usual_weight(),
            background: sign != Sign::Topic,
            broader: broader.into_iter().collect(),
            ..Concept::default()
        };
        let mut named = HashSet::default();
        for item in items(line) {
            let (item, weight) = cut(item, "^");
            if let Some(weight) = weight {
                concept.weight = read_number(weight).context("the weight")?;
            }
            if item != "_" && !item.is_empty() {
                let (text, language) = read_tagged(item, &self.ontology.language);
                let is_first = named.insert(language.clone());
                let kind = if is_first {
                    LabelKind::Preferred
                } else {
                    LabelKind::Alternative
                };
                concept.labels.push(Label::new(&text, &language, kind));
            }
        }
        let id = self.ontology.add(concept);
        if sign == Sign::Against {
            self.ontology.axioms.push(Axiom::Excludes {
                concept: None,
                by: id,
            });
        }
        Ok(Place::Concept(id, sign))
    }

    /// Does what a statement can do before all is known, and says whether that was all.
    fn declare(&mut self, place: Place, key: &str, rest: &str) -> Result<(Place, bool)> {
        let ontology = &mut self.ontology;
        let is_flag = matches!(key, "transitive" | "symmetric");
        check_keyword(place, key)?;
        ensure!(
            is_flag == rest.is_empty(),
            "@{key} takes {} after it",
            if is_flag { "nothing" } else { "something" }
        );
        match (place, key) {
            (Place::Top, "haypile") => ensure!(
                rest == VERSION,
                "the file has format version {rest}, and this program reads version {VERSION}"
            ),
            (Place::Top, "language") => {
                ensure!(
                    ontology.concepts.is_empty(),
                    "@language must come before the concepts"
                );
                ensure!(
                    super::syntax::is_language(rest) || rest.starts_with('"'),
                    "{rest:?} is not a language tag such as en or zh-Hans"
                );
                ontology.language = read_text(rest);
            }
            (Place::Top, "threshold") => {
                let threshold = read_number(rest)?;
                ensure!(
                    (0.0..=1.0).contains(&threshold),
                    "a threshold is from 0 to 1"
                );
                ontology.threshold = Some(threshold);
            }
            (Place::Top, "namespace") => {
                let (prefix, iri) = cut(rest, " ");
                let iri = read_iri(
                    iri.context("write @namespace PREFIX <IRI>")?,
                    &Ontology::default(),
                )?;
                ensure!(
                    ontology.prefixes.len() < MAX_NAMESPACES,
                    "there are over {MAX_NAMESPACES} namespaces"
                );
                ontology
                    .prefixes
                    .push((read_text(prefix.trim_end_matches(':')), iri));
            }
            (Place::Top, "iri") => ontology.iri = Some(read_iri(rest, ontology)?),
            (Place::Top, "relation") => return Ok((Place::Kind(self.kind(rest)), true)),
            (Place::Top, "node") => return Ok((Place::Node(self.node(rest)), true)),
            (Place::Kind(id), "iri") => {
                ontology.relation_types[id.0 as usize].iri = Some(read_iri(rest, ontology)?)
            }
            (Place::Concept(id, _), "iri") => {
                ontology.concepts[id.index()].iri = Some(read_iri(rest, ontology)?)
            }
            (Place::Concept(id, _), "id") => ensure!(
                self.ids.insert(rest.to_owned(), id).is_none(),
                "another concept has @id {rest}"
            ),
            (Place::Concept(id, _), "kind") => {
                ontology.concepts[id.index()].kind =
                    ConceptKind::deserialize(StrDeserializer::<Error>::new(rest))?;
            }
            (Place::Concept(id, _), "preferred") => {
                return Ok((self.labels(id, LabelKind::Preferred, rest)?, true));
            }
            (Place::Concept(id, _), "alternative") => {
                return Ok((self.labels(id, LabelKind::Alternative, rest)?, true));
            }
            (Place::Concept(id, _), "hidden") => {
                return Ok((self.labels(id, LabelKind::Hidden, rest)?, true));
            }
            (Place::Concept(from, _), "related" | "link") => {
                let first = ontology.relations.len();
                let targets = if key == "link" {
                    cut(rest, "->").1
                } else {
                    Some(rest)
                };
                let count = items(targets.unwrap_or_default()).count();
                ensure!(
                    count > 0,
                    "write @link RELATION -> CONCEPT, or @related CONCEPT"
                );
                let unfinished = Relation {
                    from,
                    kind: RelationTypeId(0),
                    to: from,
                    attributes: Vec::new(),
                };
                ontology
                    .relations
                    .extend(std::iter::repeat_n(unfinished, count));
                return Ok((Place::Relation(first), false));
            }
            _ => return Ok((Place::Nothing, false)),
        }
        Ok((Place::Nothing, true))
    }

    fn labels(&mut self, id: ConceptId, kind: LabelKind, list: &str) -> Result<Place> {
        let labels = &mut self.ontology.concepts[id.index()].labels;
        let first = labels.len();
        for item in items(list) {
            let (text, language) = read_tagged(item, &self.ontology.language);
            labels.push(Label::new(&text, &language, kind));
        }
        ensure!(labels.len() > first, "a label is missing");
        Ok(Place::Label(id, first))
    }

    fn apply(&mut self, statement: &Statement<'_>) -> Result<()> {
        let Statement {
            place,
            key,
            rest,
            opened,
            ..
        } = *statement;
        match (place, key, opened) {
            (_, _, Place::Relation(first)) => {
                let (kind, targets) = match cut(rest, "->") {
                    (name, Some(targets)) if key == "link" => (self.kind(name), targets),
                    _ => (related(&mut self.ontology), rest),
                };
                for (at, target) in (first..).zip(items(targets)) {
                    self.ontology.relations[at].to = self.find(target)?;
                    self.ontology.relations[at].kind = kind;
                }
            }
            (Place::Kind(kind), "transitive", _) => {
                self.ontology.axioms.push(Axiom::Transitive(kind))
            }
            (Place::Kind(kind), "symmetric", _) => {
                self.ontology.axioms.push(Axiom::Symmetric(kind))
            }
            (Place::Concept(id, _), "broader", _) => {
                for item in items(rest) {
                    let broader = self.find(item)?;
                    self.ontology.concepts[id.index()].broader.push(broader);
                }
            }
            (_, "unless" | "same" | "disjoint" | "inverse" | "within" | "domain" | "range", _) => {
                for item in items(rest) {
                    let axiom = self.axiom(place, key, item)?;
                    self.ontology.axioms.push(axiom);
                }
            }
            _ => {
                let attribute = self.attribute(key, rest)?;
                self.attributes(place).push(attribute);
            }
        }
        Ok(())
    }

    fn axiom(&mut self, place: Place, key: &str, item: &str) -> Result<Axiom> {
        Ok(match (place, key) {
            (Place::Concept(id, _), "same") => Axiom::Equivalent(id, self.find(item)?),
            (Place::Concept(id, _), "disjoint") => Axiom::Disjoint(id, self.find(item)?),
            (Place::Concept(id, _), _) => Axiom::Excludes {
                concept: Some(id),
                by: self.find_or_add(item)?,
            },
            (Place::Kind(kind), "inverse") => Axiom::Inverse(kind, self.kind(item)),
            (Place::Kind(kind), "within") => Axiom::Subtype(kind, self.kind(item)),
            (Place::Kind(kind), "domain") => Axiom::Domain(kind, self.find(item)?),
            (Place::Kind(kind), _) => Axiom::Range(kind, self.find(item)?),
            _ => Axiom::Excludes {
                concept: None,
                by: self.find_or_add(item)?,
            },
        })
    }

    fn attribute(&mut self, key: &str, rest: &str) -> Result<Attribute> {
        let name = match NOTES.iter().find(|&&(short, _)| short == key) {
            Some(&(_, iri)) => iri.to_owned(),
            None if key.starts_with(['<', '"']) => read_iri(key, &self.ontology)?,
            None => expand(key, &self.ontology)
                .with_context(|| format!("no @namespace line declares the prefix of @{key}"))?,
        };
        let value = if let Some(target) = rest.strip_prefix("->") {
            Value::Concept(self.find(target.trim())?)
        } else if let Some(node) = rest.strip_prefix("_:") {
            Value::Node(self.node(node))
        } else if bracketed(rest).is_some() {
            Value::Iri(read_iri(rest, &self.ontology)?)
        } else {
            let (text, datatype) = cut(rest, "^^");
            let (text, language) = read_tagged(text, "");
            let datatype = datatype
                .map(|iri| read_iri(iri, &self.ontology))
                .transpose()?;
            Value::Text {
                text,
                language,
                datatype: datatype.unwrap_or_default(),
            }
        };
        Ok(Attribute { name, value })
    }

    fn attributes(&mut self, place: Place) -> &mut Vec<Attribute> {
        let ontology = &mut self.ontology;
        match place {
            Place::Top | Place::Nothing => &mut ontology.attributes,
            Place::Concept(id, _) => &mut ontology.concepts[id.index()].attributes,
            Place::Label(id, at) => &mut ontology.concepts[id.index()].labels[at].attributes,
            Place::Kind(id) => &mut ontology.relation_types[id.0 as usize].attributes,
            Place::Relation(at) => &mut ontology.relations[at].attributes,
            Place::Node(at) => &mut ontology.nodes[at as usize],
        }
    }

    /// The relation type of this name. A number after `^` tells namesakes apart.
    fn kind(&mut self, item: &str) -> RelationTypeId {
        let (name, number) = cut(item, "^");
        let name = read_text(name);
        let key = format!("{}^{}", fold(&name), number.unwrap_or_default());
        *self.kinds.entry(key).or_insert_with(|| match item {
            "related" => related(&mut self.ontology),
            _ => self.ontology.add_relation_type(&name),
        })
    }

    fn node(&mut self, name: &str) -> u32 {
        *self.nodes.entry(name.to_owned()).or_insert_with(|| {
            self.ontology.nodes.push(Vec::new());
            self.ontology.nodes.len() as u32 - 1
        })
    }

    fn find(&mut self, item: &str) -> Result<ConceptId> {
        if let Some(id) = item.strip_prefix('=') {
            return self
                .ids
                .get(id)
                .copied()
                .with_context(|| format!("no concept has @id {id}"));
        }
        if bracketed(item).is_none() {
            return Ok(self.names.find(&self.ontology, &read_tagged(item, "").0)?);
        }
        let iri = read_iri(item, &self.ontology)?;
        let known = self.names.with_iri(&iri);
        let missing = Concept {
            iri: Some(iri),
            kind: ConceptKind::Missing,
            weight: 1.0,
            ..Concept::default()
        };
        Ok(known.unwrap_or_else(|| self.add(missing)))
    }

    /// A sign of another sense needs no line of its own.
    fn find_or_add(&mut self, item: &str) -> Result<ConceptId> {
        let (text, language) = read_tagged(item, &self.ontology.language);
        if item.starts_with(['<', '=']) || !self.names.meanings(&text).is_empty() {
            return self.find(item);
        }
        Ok(self.add(Concept {
            background: true,
            ..Concept::new(&text, &language, 1.0)
        }))
    }

    fn add(&mut self, concept: Concept) -> ConceptId {
        let id = self.ontology.add(concept);
        self.names.add(&self.ontology, id);
        id
    }
}

fn check_keyword(place: Place, key: &str) -> Result<()> {
    ensure!(
        !matches!(place, Place::Nothing),
        "nothing belongs under the @ line above; indent this less"
    );
    let has = |place: Place| place.keywords().split(' ').any(|known| known == key);
    if key.contains([':', '"']) || has(place) {
        return Ok(());
    }
    Err(if has(Place::Concept(ConceptId(0), Sign::Topic)) {
        anyhow!("@{key} must be indented under its concept")
    } else if has(Place::Top) {
        anyhow!("@{key} must not be indented")
    } else {
        let (known, similar) = (place.keywords(), similar(key, place.keywords().split(' ')));
        match &similar[..] {
            [] => anyhow!(
                "@{key} is not known here; these are: {}",
                known.replace(' ', ", ")
            ),
            _ => anyhow!("@{key} is not known{}", did_you_mean(&similar)),
        }
    })
}
