//! The body: named sections. A reader passes over those that it does not know, so adding one needs no new version.

use super::wire::{Reader, Writer};
use crate::check::{check_schema, require};
use crate::{
    Catalog, Code, Context, Costs, Id, Inconsistency, Recording, Run, Schema, Site, SiteCosts, SiteId, Table, Tree,
};
use std::collections::BTreeMap;

type Result<T> = std::result::Result<T, Inconsistency>;

pub fn encode(Recording { schema, catalog, runs }: &Recording) -> Vec<u8> {
    let mut body = Writer::default();
    let mut section = |name: &str, fill: &dyn Fn(&mut Writer)| {
        let mut contents = Writer::default();
        fill(&mut contents);
        body.value(&(name, contents.0.len()));
        body.0.append(&mut contents.0);
    };
    section("schema", &|out| out.value(schema));
    section("objects", &|out| out.value(&catalog.objects));
    section("files", &|out| out.value(&catalog.files));
    section("functions", &|out| out.value(&catalog.functions));
    section("positions", &|out| out.value(&catalog.positions));
    section("sites", &|out| write_sites(out, &catalog.sites));
    section("runs", &|out| out.value(runs));
    section("trees", &|out| runs.iter().flat_map(Run::threads).for_each(|thread| write_tree(out, &thread.tree)));
    section("costs", &|out| runs.iter().flat_map(Run::site_costs).for_each(|table| write_site_costs(out, table)));
    if runs.iter().any(|run| run.footprint.is_some()) {
        section("footprints", &|out| runs.iter().for_each(|run| out.value(&run.footprint)));
    }
    body.0
}

pub fn decode(body: &[u8]) -> Result<Recording> {
    let sections = Sections::split(body)?;
    let schema: Schema = sections.read("schema", Reader::value)?;
    check_schema(&schema)?;
    let catalog = Catalog {
        objects: sections.read("objects", Reader::value)?,
        files: sections.read("files", Reader::value)?,
        functions: sections.read("functions", Reader::value)?,
        positions: sections.read("positions", Reader::value)?,
        sites: sections.read("sites", read_sites)?,
    };
    let mut runs: Vec<Run> = sections.read("runs", Reader::value)?;
    sections.read("trees", |input| {
        for thread in runs.iter_mut().flat_map(Run::threads_mut) {
            thread.tree = read_tree(input, schema.tree_metrics)?;
        }
        Ok(())
    })?;
    sections.read("costs", |input| {
        for run in &mut runs {
            run.sites = read_site_costs(input, schema.metrics.len())?;
            for thread in run.threads_mut() {
                thread.sites = read_site_costs(input, schema.metrics.len())?;
            }
        }
        Ok(())
    })?;
    if sections.0.contains_key("footprints") {
        sections.read("footprints", |input| {
            runs.iter_mut().try_for_each(|run| input.value().map(|it| run.footprint = it))
        })?;
    }
    Recording::checked(schema, catalog, runs)
}

struct Sections<'a>(BTreeMap<&'a str, &'a [u8]>);

impl<'a> Sections<'a> {
    fn split(body: &'a [u8]) -> Result<Self> {
        let (mut input, mut sections) = (Reader(body), BTreeMap::new());
        while !input.0.is_empty() {
            let (name, len) = input.value()?;
            require(sections.insert(name, input.bytes(len)?).is_none(), "a section is there twice")?;
        }
        Ok(Self(sections))
    }

    fn read<T>(&self, name: &str, parse: impl FnOnce(&mut Reader<'a>) -> Result<T>) -> Result<T> {
        let mut input = Reader(self.0.get(name).ok_or(Inconsistency("a section is missing"))?);
        let value = parse(&mut input)?;
        input.finish().map(|()| value)
    }
}

fn from_optional(id: Option<impl Id>) -> u64 {
    id.map_or(0, |id| id.index() as u64 + 1)
}

fn store_id<I: Id>(place: &mut I, number: u64) -> Option<()> {
    u32::try_from(number).ok().map(|index| *place = I::from_index(index as usize))
}

fn store_optional<I: Id>(place: &mut Option<I>, number: u64) -> Option<()> {
    number.checked_sub(1).map_or(Some(()), |index| store_id(place.insert(I::from_index(0)), index))
}

fn write_sites(out: &mut Writer, sites: &Table<SiteId, Site>) {
    out.value(&sites.len());
    out.column(sites.values().map(|site| site.function.index() as u64));
    out.column(sites.values().map(|site| site.address));
    out.column(sites.values().map(|site| from_optional(site.position)));
    out.0.extend(sites.values().map(|site| site.code.bytes().len() as u8));
    sites.values().for_each(|site| out.0.extend_from_slice(site.code.bytes()));
}

fn read_sites(input: &mut Reader) -> Result<Table<SiteId, Site>> {
    let rows = input.rows(4)?;
    let blank = Site { function: Id::from_index(0), address: 0, code: Code::default(), position: None };
    let mut sites = vec![blank; rows];
    input.column(rows, |row, number| store_id(&mut sites[row].function, number))?;
    input.column(rows, |row, number| sites.get_mut(row).map(|site| site.address = number))?;
    input.column(rows, |row, number| store_optional(&mut sites[row].position, number))?;
    for (site, &len) in sites.iter_mut().zip(input.bytes(rows)?) {
        require(usize::from(len) <= Code::LONGEST, "an instruction is too long")?;
        site.code = Code::new(input.bytes(len.into())?);
    }
    Ok(sites.into_iter().collect())
}

fn write_tree(out: &mut Writer, Tree { contexts, own }: &Tree) {
    out.value(&contexts.len());
    out.column(contexts.iter().map(|context| context.parent.map_or(0, |parent| u64::from(parent) + 1)));
    out.column(contexts.iter().map(|context| context.function.index() as u64));
    out.column(contexts.iter().map(|context| from_optional(context.call_site)));
    out.column(contexts.iter().map(|context| context.calls));
    write_costs(out, own);
}

fn read_tree(input: &mut Reader, metrics: usize) -> Result<Tree> {
    let rows = input.rows(4 + metrics)?;
    let mut contexts = vec![Context { parent: None, function: Id::from_index(0), call_site: None, calls: 0 }; rows];
    input.column(rows, |row, number| u32::try_from(number).ok().map(|up| contexts[row].parent = up.checked_sub(1)))?;
    input.column(rows, |row, number| store_id(&mut contexts[row].function, number))?;
    input.column(rows, |row, number| store_optional(&mut contexts[row].call_site, number))?;
    input.column(rows, |row, number| contexts.get_mut(row).map(|context| context.calls = number))?;
    Ok(Tree { contexts, own: read_costs(input, rows, metrics)? })
}

fn write_site_costs(out: &mut Writer, SiteCosts { sites, costs }: &SiteCosts) {
    out.value(&sites.len());
    out.column(sites.iter().map(|site| site.index() as u64));
    write_costs(out, costs);
}

fn read_site_costs(input: &mut Reader, metrics: usize) -> Result<SiteCosts> {
    let rows = input.rows(1 + metrics)?;
    let mut sites = vec![SiteId::from_index(0); rows];
    input.column(rows, |row, number| store_id(&mut sites[row], number))?;
    Ok(SiteCosts { sites, costs: read_costs(input, rows, metrics)? })
}

fn write_costs(out: &mut Writer, costs: &Costs) {
    (0..costs.width()).for_each(|metric| out.column(costs.column(metric)));
}

fn read_costs(input: &mut Reader, rows: usize, metrics: usize) -> Result<Costs> {
    let mut costs = Costs::zeroed(rows, metrics);
    for metric in 0..metrics {
        input.column(rows, |row, number| costs[row].get_mut(metric).map(|cell| *cell = number))?;
    }
    Ok(costs)
}
