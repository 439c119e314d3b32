//! A topic harvester: learns a topic from examples and crawls only what belongs to it.
//!
//! Data moves one way, and a module uses only those listed before it.
//!
//! | Module | Job |
//! |---|---|
//! | [`storage`] | Files behind `embedded-io`, so that tests can cut the power |
//! | [`progress`] | How far a long step has come |
//! | [`text`] | Words, stems and fingerprints |
//! | [`lexicon`] | Built-in knowledge of what words mean and how common they are |
//! | [`net`] | Many HTTP requests in flight on one thread |
//! | [`site`] | What a site says about itself: robots.txt, sitemaps and feeds |
//! | [`page`] | HTML bytes to text and links |
//! | [`paper`] | A paper's metadata and text, read in a child process |
//! | [`ontology`] | The topic as concepts, and its compiled form |
//! | [`thesaurus`] | Ontologies as files: reading, writing, checking and drawing |
//! | [`focus`] | How well a page fits the topic, and how much a link promises |
//! | [`pile`] | A harvest on disk: archives, catalog and checkpoints |
//! | [`frontier`] | The links that wait to be fetched |
//! | [`engines`] | Queries, and the search engines that answer them |
//! | [`settings`] | What the user has chosen for a pile |
//! | [`learning`] | From documents to an ontology: terms, synonyms, hierarchy and relations |
//! | [`fleet`] | Links between boards that share a harvest, by stick or through a server |
//! | [`crawl`] | The loop that joins all of these |
//! | [`steward`] | What a user asks of a pile and says to it, by command or browser |
//! | [`html`] | What our own pages share: a style sheet, and stored pages as plain text |
//! | [`study`] | Search, records, clusters and communities |
//! | [`links`] | Changes to pages and linked data: watched, published, followed and repaired |
//! | [`handover`] | Piles to USB sticks, steering from them, and many piles into one |
//! | [`report`] | A harvest as one HTML file |
//! | [`verify`] | Finds damage in a pile, and mends it |
//! | [`service`] | Takes piles in turn, for months |
//! | [`doctor`] | Whether a device is fit to be left alone |
//! | [`serve`] | A pile over HTTP, for a browser and for other machines |
//! | [`cli`] | The commands |

pub mod cli;
pub mod crawl;
pub mod doctor;
pub mod engines;
pub mod fleet;
pub mod focus;
pub mod frontier;
pub mod handover;
pub mod html;
#[warn(clippy::disallowed_methods)]
pub mod learning;
#[warn(clippy::disallowed_methods)]
pub mod lexicon;
pub mod links;
pub mod net;
#[warn(clippy::disallowed_methods)]
pub mod ontology;
#[warn(clippy::disallowed_methods)]
pub mod page;
#[warn(clippy::disallowed_methods)]
pub mod paper;
pub mod pile;
pub mod progress;
pub mod report;
pub mod serve;
pub mod service;
pub mod settings;
pub mod site;
pub mod steward;
pub mod storage;
pub mod study;
#[warn(clippy::disallowed_methods)]
pub mod text;
#[warn(clippy::disallowed_methods)]
pub mod thesaurus;
pub mod verify;
