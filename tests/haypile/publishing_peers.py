"""Reads a served pile with other people's clients, and prints what they saw.

Usage: publishing_peers.py ROOT_URL PAGE_URL
"""

import gzip
import json
import sys
from collections import Counter
from typing import Any
from urllib.request import urlopen

import feedparser
from rdflib import RDF, VOID, Graph, Namespace
from sickle import Sickle, oaiexceptions

CS = Namespace("http://purl.org/vocab/changeset/schema#")
DADY = Namespace("http://purl.org/NET/dady#")
EVSET = Namespace("http://purl.org/dsnotify/vocab/eventset/")
OURS = "urn:haypile:terms:"


def graph(url: str, syntax: str) -> Graph:
    with urlopen(url) as reply:
        body = gzip.decompress(reply.read()) if url.endswith(".gz") else reply.read()
        return Graph().parse(data=body, format=syntax, publicID=reply.url)


def entries(url: str | None) -> list[Any]:
    """Every entry of a feed and its archives, oldest first."""
    found: dict[str, Any] = {}
    while url:
        document = feedparser.parse(url)
        assert document.version == "atom10" and not document.bozo, document
        for entry in document.entries:
            assert entry.title and entry.updated_parsed and entry.content
            found.setdefault(entry.id, entry)
        url = next((link.href for link in document.feed.links if link.rel == "prev-archive"), None)
    return list(reversed(found.values()))


def follow(root: str) -> tuple[Graph, dict[str, Any]]:
    """Finds the feed through VoID and Dady, and replays it."""
    void = graph(root + ".well-known/void", "turtle")
    (data_set,) = void.subjects(RDF.type, VOID.Dataset)
    (feed,) = void.objects(data_set, DADY.dynamics / DADY["update"] / DADY.notification)
    steps, mirror, events = entries(str(feed)), Graph(), Counter[str]()
    for entry in steps:
        files = {link.rel.removeprefix(OURS): link.href for link in entry.links}
        mirror -= graph(files["removed"], "nt")
        mirror += graph(files["added"], "nt")
        described = graph(files["events"], "turtle") + graph(files["talis"], "turtle")
        for event in described.objects(None, EVSET.hasEvent):
            events[str(described.value(event, RDF.type)).removeprefix(EVSET)] += 1
            (subject,) = described.objects(event, EVSET.hasAffectedTriples / CS.subjectOfChange)
            assert subject == described.value(event, EVSET.targetResource)
    dump = graph(str(void.value(data_set, VOID.dataDump)), "nt")
    assert set(mirror) == set(dump)
    assert int(str(void.value(data_set, VOID.triples))) == len(dump)
    return dump, {"entries": len(steps), "events": events}


def harvest(root: str, method: str, dump: Graph, page: str) -> dict[str, Any]:
    """Uses all six verbs."""
    client = Sickle(root + "oai", http_method=method)
    identity = client.Identify()
    assert (identity.baseURL, identity.adminEmail) == (root + "oai", "ann@library.test")
    assert [form.metadataPrefix for form in client.ListMetadataFormats()] == ["oai_dc"]
    records = list(client.ListRecords(metadataPrefix="oai_dc", **{"from": identity.earliestDatestamp}))
    standing = {record.metadata["identifier"][0]: record for record in records if not record.deleted}
    assert set(standing) == {str(subject) for subject in dump.subjects()}
    for known in client.ListSets():
        headers = client.ListIdentifiers(metadataPrefix="oai_dc", set=known.setSpec)
        assert [header.identifier for header in headers] == [record.header.identifier for record in records]
    try:
        client.ListRecords(metadataPrefix="oai_dc", until="1999-01-01")
        raise AssertionError("records from before the harvest")
    except oaiexceptions.NoRecordsMatch:
        pass
    fields = client.GetRecord(identifier=standing[page].header.identifier, metadataPrefix="oai_dc").metadata
    counts = {"standing": len(standing), "deleted": len(records) - len(standing)}
    return {**counts, "title": fields["title"], "creator": fields["creator"]}


def main(root: str, page: str) -> None:
    dump, followed = follow(root)
    harvested = harvest(root, "GET", dump, page)
    assert harvested == harvest(root, "POST", dump, page)
    print(json.dumps(followed | harvested))


if __name__ == "__main__":
    main(*sys.argv[1:])
