//! Encodes each request whole, so that it takes one write and one round trip.

use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;

use super::reply::Error;

pub fn simple(sql: &str) -> Result<BytesMut, Error> {
    refuse_nul(sql, "the SQL")?;
    let mut request = BytesMut::new();
    frontend::query(sql, &mut request).map_err(too_large)?;
    Ok(request)
}

/// Unlike a query, it leaves the unnamed portal open until `sql` runs.
pub fn in_named_portal(sql: &str) -> Result<BytesMut, Error> {
    let mut request = parse("", sql)?;
    bind("planwright", &[], &mut request)?;
    frontend::execute("planwright", 0, &mut request).map_err(too_large)?;
    frontend::sync(&mut request);
    Ok(request)
}

pub fn describe(sql: &str) -> Result<BytesMut, Error> {
    let mut request = parse("", sql)?;
    frontend::describe(b'S', "", &mut request).map_err(too_large)?;
    frontend::sync(&mut request);
    Ok(request)
}

pub fn prepare(name: &str, sql: &str) -> Result<BytesMut, Error> {
    let mut request = parse(name, sql)?;
    frontend::sync(&mut request);
    Ok(request)
}

pub fn execute(sql: &str, params: &[Option<String>]) -> Result<BytesMut, Error> {
    run_unnamed(params, parse("", sql)?)
}

pub fn plan(sql: &str, params: &[Option<String>]) -> Result<BytesMut, Error> {
    let mut request = parse("", sql)?;
    bind("planwright_plan", params, &mut request)?;
    frontend::sync(&mut request);
    Ok(request)
}

/// Adds to `request` a run of the unnamed statement.
pub fn run_unnamed(params: &[Option<String>], mut request: BytesMut) -> Result<BytesMut, Error> {
    bind("", params, &mut request)?;
    frontend::describe(b'P', "", &mut request).map_err(too_large)?;
    // A row limit would make the server give up parallel plans.
    frontend::execute("", 0, &mut request).map_err(too_large)?;
    frontend::sync(&mut request);
    Ok(request)
}

fn bind(portal: &str, params: &[Option<String>], request: &mut BytesMut) -> Result<(), Error> {
    if params.len() > usize::from(u16::MAX) {
        return Err(Error::refused("54023", "a statement can have at most 65535 parameters"));
    }
    params.iter().flatten().try_for_each(|value| refuse_nul(value, "a parameter"))?;
    let as_text = |value: &Option<String>, out: &mut BytesMut| {
        out.extend_from_slice(value.as_deref().unwrap_or_default().as_bytes());
        Ok(if value.is_some() { IsNull::No } else { IsNull::Yes })
    };
    frontend::bind(portal, "", [], params, as_text, [], request).map_err(too_large)
}

/// Ends a `COPY FROM STDIN`. The server may or may not have swallowed the request's own Sync, so
/// the number of ReadyForQuery replies is unknown; the empty query marks the last one.
pub fn abandon_copy() -> std::io::Result<BytesMut> {
    let mut request = BytesMut::new();
    frontend::copy_fail("planwright has no data to send", &mut request)?;
    frontend::sync(&mut request);
    frontend::query("", &mut request)?;
    Ok(request)
}

fn parse(name: &str, sql: &str) -> Result<BytesMut, Error> {
    refuse_nul(sql, "the SQL")?;
    let mut request = BytesMut::new();
    frontend::parse(name, sql, [], &mut request).map_err(too_large)?;
    Ok(request)
}

fn refuse_nul(text: &str, what: &str) -> Result<(), Error> {
    if text.contains('\0') {
        return Err(Error::refused("22021", &format!("{what} contains a NUL byte")));
    }
    Ok(())
}

fn too_large<E>(_: E) -> Error {
    Error::refused("54000", "the statement is too large to send")
}
