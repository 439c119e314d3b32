//! `haypile cluster`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::server::{Response, Server};
use crate::texts::{BAKING, BIRDS, ENGINES, article, number_in, prose};
use crate::user::User;

const SUBJECTS: [&str; 3] = [BIRDS, ENGINES, BAKING];

/// `/1/17` is a page on the second subject, and `/copy/1/17` repeats it.
fn library() -> Server {
    Server::start(|request| {
        let subject = request
            .path
            .rsplit('/')
            .nth(1)
            .and_then(|part| part.parse::<usize>().ok());
        match (subject, number_in(&request.path)) {
            (Some(subject), Some(number)) => Response::html(article(SUBJECTS[subject], number, "")),
            _ if request.path == "/blank" => Response::html("<p>12 34"),
            _ => Response::status(404),
        }
    })
}

fn shelves(sizes: [usize; 3]) -> Vec<String> {
    let shelf = |subject: usize| {
        (0..sizes[subject]).map(move |page| format!("/{subject}/{}", 1000 * subject + page))
    };
    (0..3).flat_map(shelf).collect()
}

fn harvest(user: &User, pile: &str, server: &Server, paths: &[String], options: &[&str]) {
    let urls: Vec<_> = paths.iter().map(|path| server.url(path)).collect();
    user.write("seeds.txt", urls.join("\n"));
    let crawl = [
        "crawl",
        pile,
        "--delay-ms",
        "0",
        "--keep",
        "all",
        "--seeds",
        "seeds.txt",
    ];
    user.run(&[&crawl, options].concat());
}

fn subject_of(row: &Value) -> &str {
    row["url"].as_str().unwrap().rsplit('/').nth(1).unwrap()
}

/// Each subject with each value that its pages have for `key`.
fn by_subject(rows: &[Value], key: &str) -> Vec<String> {
    let pairs = rows
        .iter()
        .map(|row| format!("{} {}", subject_of(row), row[key]));
    pairs.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn subjects_are_found_labelled_and_numbered_by_size() {
    let (user, server) = (User::new(), library());
    harvest(&user, "pile", &server, &shelves([8, 20, 12]), &[]);
    let expected = ["0 3", "1 1", "2 2"];
    assert_eq!(
        by_subject(&user.rows(&["cluster", "pile"]), "cluster"),
        expected
    );
    for algorithm in [
        "neighbours",
        "k-means",
        "k-medoids",
        "agglomerative",
        "ward",
    ] {
        for model in ["meaning", "tf-idf", "boolean"] {
            let rows = user.rows(&[
                "cluster",
                "pile",
                "--k",
                "3",
                "--algorithm",
                algorithm,
                "--model",
                model,
            ]);
            assert_eq!(
                by_subject(&rows, "cluster"),
                expected,
                "{algorithm} {model}"
            );
        }
    }
    let clusters = user.rows(&["cluster", "pile", "--show", "clusters"]);
    for (cluster, (pages, subject, word)) in
        clusters
            .iter()
            .zip([(20, "1", "engine"), (12, "2", "bread"), (8, "0", "bird")])
    {
        assert_eq!(
            (&cluster["pages"], subject_of(cluster)),
            (&json!(pages), subject)
        );
        assert!(
            cluster["label"].as_str().unwrap().starts_with(word),
            "{cluster}"
        );
    }
    assert!(
        user.run(&["cluster", "pile"])
            .contains("40 pages; silhouette 0.")
    );
}

#[test]
fn pages_beyond_the_sample_join_their_subject() {
    let (user, server) = (User::new(), library());
    harvest(&user, "pile", &server, &shelves([900, 500, 300]), &[]);
    for algorithm in ["neighbours", "k-medoids"] {
        let rows = user.rows(&["cluster", "pile", "--k", "3", "--algorithm", algorithm]);
        assert_eq!(by_subject(&rows, "cluster"), ["0 1", "1 2", "2 3"]);
    }
}

#[test]
fn the_order_and_the_stages_of_a_crawl_make_no_difference() {
    let (user, server) = (User::new(), library());
    let mut paths = shelves([12, 12, 12]);
    harvest(&user, "pile", &server, &paths, &[]);
    paths.reverse();
    harvest(&user, "other", &server, &paths[..10], &[]);
    user.run(&["cluster", "other"]);
    harvest(&user, "other", &server, &paths, &[]);
    for algorithm in ["neighbours", "k-means", "k-medoids"] {
        let rows = |pile| user.rows(&["cluster", pile, "--k", "7", "--algorithm", algorithm]);
        assert_eq!(rows("pile"), rows("other"));
    }
}

#[test]
fn duplicates_count_once_and_unwanted_pages_are_left_out() {
    let (user, server) = (User::new(), library());
    let mut paths = shelves([10, 10, 4]);
    paths.extend(["/copy/0/1", "/again/0/1", "/blank"].map(String::from));
    harvest(
        &user,
        "pile",
        &server,
        &paths,
        &["--term", "bird", "--term", "nest", "--term", "feather"],
    );
    user.run(&["mark", "pile", &server.url("/1/1000"), "irrelevant"]);
    let rows = user.rows(&["cluster", "pile", "--k", "3"]);
    let cluster = |path| {
        &rows
            .iter()
            .find(|row| row["url"] == server.url(path))
            .unwrap()["cluster"]
    };
    assert_eq!(rows.len(), 27);
    assert_eq!(
        ["/0/1", "/copy/0/1", "/again/0/1"].map(cluster),
        [&json!(1); 3]
    );
    assert_eq!(["/blank", "/1/1000"].map(cluster), [&Value::Null; 2]);
    assert_eq!(
        user.rows(&["cluster", "pile", "--show", "measures"])[0]["pages"],
        23
    );
    assert_eq!(
        user.run(&["cluster", "pile", "--format", "csv"])
            .lines()
            .count(),
        1 + 25
    );

    let rows = user.rows(&["cluster", "pile", "--on-topic", "--k", "1"]);
    let clustered: Vec<_> = rows
        .into_iter()
        .filter(|row| !row["cluster"].is_null())
        .collect();
    assert_eq!(
        (clustered.len(), by_subject(&clustered, "cluster")),
        (12, vec!["0 1".to_owned()])
    );

    let duplicate = user
        .list()
        .into_iter()
        .find(|row| row["duplicate_of"].is_string())
        .unwrap();
    user.run(&[
        "mark",
        "pile",
        duplicate["duplicate_of"].as_str().unwrap(),
        "irrelevant",
    ]);
    assert_eq!(
        user.rows(&["cluster", "pile", "--show", "measures"])[0]["pages"],
        22
    );
}

#[test]
fn a_name_follows_its_pages_through_growth_sync_and_merge() {
    let (user, server) = (User::new(), library());
    harvest(&user, "pile", &server, &shelves([12, 8, 0]), &[]);
    user.run(&[
        "cluster",
        "pile",
        "--k",
        "2",
        "--name",
        "1=Motoren",
        "--name",
        "2=鸟类",
    ]);
    user.run(&[
        "cluster",
        "pile",
        "--k",
        "2",
        "--name",
        "1=鸟类",
        "--name=2=Motoren",
    ]);
    harvest(&user, "pile", &server, &shelves([14, 20, 30]), &[]);
    let names = |pile| by_subject(&user.rows(&["cluster", pile, "--k", "3"]), "name");
    assert_eq!(names("pile"), ["0 \"鸟类\"", "1 \"Motoren\"", "2 null"]);
    assert!(
        user.run(&["cluster", "pile", "--k", "1"])
            .contains("Motoren / 鸟类")
    );

    harvest(&user, "other", &server, &shelves([0, 0, 6]), &[]);
    user.run(&["cluster", "other", "--k", "1", "--name", "1=Baking"]);
    std::fs::create_dir(user.path("stick")).unwrap();
    user.run(&["sync", "pile", "stick"]);
    user.run(&["merge", "all", "stick", "other"]);
    user.run(&["verify", "all"]);
    assert_eq!(
        names("all"),
        ["0 \"鸟类\"", "1 \"Motoren\"", "2 \"Baking\""]
    );
    user.run(&["cluster", "all", "--k", "3", "--name", "2="]);
    assert_eq!(names("all"), ["0 \"鸟类\"", "1 null", "2 \"Baking\""]);
}

#[test]
fn ways_are_compared_with_labels_and_without() {
    let (user, server) = (User::new(), library());
    let paths = shelves([10, 10, 10]);
    harvest(&user, "pile", &server, &paths, &[]);
    let table: String = paths
        .iter()
        .map(|path| format!("{};Fach {}\r\n", server.url(path), &path[1..2]))
        .collect();
    let utf16 = format!("\u{FEFF}URL;Fach\r\n{table}");
    user.write(
        "labels.csv",
        utf16
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    let rows = user.rows(&[
        "cluster",
        "pile",
        "--compare",
        "--k",
        "2-3",
        "--labels",
        "labels.csv",
    ]);
    assert_eq!(rows.len(), 10);
    for pair in rows.chunks(2) {
        let both = |key: &str| [0, 1].map(|at| pair[at][key].as_f64().unwrap());
        assert_eq!(both("f_measure")[1], 1.0);
        assert!(both("f_measure")[0] < 0.8 && both("error")[0] > both("error")[1]);
    }
    let plain = user.run(&["cluster", "pile", "--model", "boolean,tf-idf"]);
    assert!(
        plain.contains("SILHOUETTE") && !plain.contains("ENTROPY"),
        "{plain}"
    );
}

#[test]
fn mistakes_are_named_and_tiny_piles_work() {
    let (user, server) = (User::new(), library());
    harvest(&user, "empty", &server, &["/blank".to_owned()], &[]);
    assert_eq!(user.rows(&["cluster", "empty"])[0]["cluster"], Value::Null);
    harvest(&user, "pile", &server, &shelves([1, 0, 0]), &[]);
    assert_eq!(user.rows(&["cluster", "pile", "--k", "5"])[0]["cluster"], 1);
    user.write("foreign.csv", "http://127.0.0.1:9/,a");
    user.write("twice.csv", format!("{0},a\n{0},b", server.url("/0/0")));
    user.write("empty.csv", "");
    for (options, complaint) in [
        (&["--k", "0"][..], "from 1 to 200"),
        (&["--k", "2-99999999999"], "from 1 to 200"),
        (&["--algorithm", "best"], "k-medoids"),
        (&["--name", "Birds"], "2=Seabirds"),
        (&["--name", "2=Birds"], "no cluster 2"),
        (&["--name", "1=Birds", "--compare"], "only measures"),
        (&["--labels", "missing.csv"], "missing.csv"),
        (&["--labels", "foreign.csv"], "none of its URLs"),
        (&["--labels", "twice.csv"], "two labels"),
        (&["--labels", "empty.csv"], "no row"),
    ] {
        let message = user.fail(&[&["cluster", "pile"], options].concat());
        assert!(message.contains(complaint), "{options:?}: {message}");
    }
}

/// Makes the Boolean vectors itself, and prints each measure of the clusters in `pages.json`.
const SCIKIT_LEARN: &str = r#"
import json, numpy
from sklearn import cluster, feature_extraction, metrics, preprocessing
pages = json.load(open("pages.json"))
texts, labels, found = ([page[key] for page in pages] for key in ("text", "label", "cluster"))
labels, found = numpy.array(labels), numpy.array(found)
words = feature_extraction.text.CountVectorizer(binary=True, min_df=2, token_pattern=r"w\d+")
points = preprocessing.normalize(words.fit_transform(texts).toarray().astype(float))
error = lambda groups: sum(cluster.KMeans(1).fit(points[groups == group]).inertia_ for group in set(groups))
scores = lambda label, group: metrics.precision_recall_fscore_support(labels == label, found == group, average="binary")[:3]
best = {label: max((scores(label, group) for group in set(found)), key=lambda s: (s[2], s[0])) for label in set(labels)}
precision, recall, f_measure = numpy.mean([best[label] for label in labels], axis=0)
pairs = metrics.pair_confusion_matrix(labels, found)
k = len(set(found))
print(json.dumps({
    "precision": precision, "recall": recall, "f_measure": f_measure,
    "entropy": (metrics.mutual_info_score(labels, labels) - metrics.mutual_info_score(labels, found)) / numpy.log(2),
    "jaccard": pairs[1, 1] / (pairs.sum() - pairs[0, 0]),
    "rand": metrics.rand_score(labels, found),
    "adjusted_rand": metrics.adjusted_rand_score(labels, found),
    "fowlkes_mallows": metrics.fowlkes_mallows_score(labels, found),
    "silhouette": metrics.silhouette_score(points, found, metric="cosine"),
    "error": error(found),
    "peer errors": {
        "k-means": cluster.KMeans(k, n_init=10, random_state=0).fit(points).inertia_,
        "ward": error(cluster.AgglomerativeClustering(k).fit_predict(points)),
        "agglomerative": error(cluster.AgglomerativeClustering(k, metric="cosine", linkage="average").fit_predict(points)),
    },
}))
"#;

#[test]
#[ignore = "needs python3 with scikit-learn"]
fn measures_and_algorithms_agree_with_scikit_learn() {
    // Subjects that overlap, in words that have no stem and are no stop words.
    let text = |page: u64| {
        let words: Vec<_> = (0..90)
            .map(|word| format!("w{}", page % 4 * 25 + word))
            .collect();
        prose(&words.join(" "), page, 60 + page as usize)
    };
    let server = Server::start(move |request| {
        number_in(&request.path).map_or(Response::status(404), |page| {
            Response::html(format!("<html lang=en><p>{}", text(page)))
        })
    });
    let (user, paths): (_, Vec<_>) = (
        User::new(),
        (0..120).map(|page| format!("/{page}")).collect(),
    );
    harvest(&user, "pile", &server, &paths, &[]);
    let label = |page: u64| if page.is_multiple_of(7) { 9 } else { page % 4 };
    let table =
        (0..120).map(|page| format!("{},{}\n", server.url(&format!("/{page}")), label(page)));
    user.write("labels.csv", table.collect::<String>());
    for algorithm in [
        "neighbours",
        "k-means",
        "k-medoids",
        "agglomerative",
        "ward",
    ] {
        for k in ["3", "6"] {
            let command = [
                "cluster",
                "pile",
                "--model",
                "boolean",
                "--algorithm",
                algorithm,
                "--k",
                k,
            ];
            let page = |row: &Value| {
                let number = number_in(row["url"].as_str().unwrap()).unwrap();
                json!({"text": text(number), "label": label(number), "cluster": row["cluster"]})
            };
            user.write(
                "pages.json",
                Value::from_iter(user.rows(&command).iter().map(page)).to_string(),
            );
            let theirs = user.python(SCIKIT_LEARN);
            let ours = user
                .rows(&[&command[..], &["--labels", "labels.csv"]].concat())
                .remove(0);
            for (name, value) in theirs
                .as_object()
                .unwrap()
                .iter()
                .filter(|(_, value)| value.is_number())
            {
                let gap = ours[name].as_f64().unwrap() - value.as_f64().unwrap();
                assert!(gap.abs() < 1e-4, "{name} of {ours} is not {value}");
            }
            if let Some(peer) = theirs["peer errors"][algorithm].as_f64() {
                let slack = if algorithm == "k-means" { 0.01 } else { 1e-5 };
                assert!(
                    (ours["error"].as_f64().unwrap() / peer - 1.0).abs() < slack,
                    "{ours} against {peer}"
                );
            }
        }
    }
}
