//! Tables in S3-compatible storage. It is only ever listed and read.

mod client;
mod listing;

use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use planwright_base::locked;
use planwright_types::{Error, Result};
use serde::Deserialize;

use crate::file::{ListedFile, Stamp, changed};
use crate::file_error;
use crate::listing::{PARQUET, is_hidden, sort_as_duckdb};

/// `s3://BUCKET/PREFIX`, or one object whose key ends in `.parquet`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Location {
    bucket: String,
    key: Path,
    /// Made when the table is first used, and kept for its connections.
    store: Mutex<Option<AmazonS3>>,
}

/// One version of an object. A read of any other fails.
pub struct Object {
    store: AmazonS3,
    key: Path,
    url: String,
    tag: String,
    bytes: u64,
    /// A Parquet reader passes a failure on as if the bytes were damaged.
    last_failure: Mutex<Option<Error>>,
}

impl TryFrom<String> for Location {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Location, &'static str> {
        let mistake = "a location is s3://BUCKET/PREFIX, without credentials or wildcards";
        let rest =
            url.strip_prefix("s3://").filter(|it| !it.contains(['*', '?'])).ok_or(mistake)?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let key = Path::parse(key).ok().filter(|_| client::is_name(bucket)).ok_or(mistake)?;
        Ok(Location { bucket: bucket.to_owned(), key, store: Mutex::default() })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

impl Location {
    /// The objects that are there now, named and ordered as the files of a local table would be.
    pub fn segments(&self, table: &str) -> Result<Vec<ListedFile>> {
        let store = self.store()?;
        let (lister, prefix) = (store.clone(), self.key.clone());
        let listed = client::wait(async move {
            if prefix.as_ref().ends_with(PARQUET) {
                match lister.head(&prefix).await {
                    // Some writers make a folder of that name.
                    Err(object_store::Error::NotFound { .. }) => {}
                    one => return Ok(vec![one?]),
                }
            }
            listing::list(&lister, &prefix, |key| is_segment(&prefix, key)).await
        })?;
        let listed = listed.map_err(|error| client::failure(self, &error))?;
        if listed.is_empty() {
            let cause = format!("the table {table} has no Parquet object at {self}");
            return Err(file_error(cause, "correct its location in planwright.toml"));
        }
        let files = listed.into_iter().map(|meta| self.listed(table, &store, meta));
        let mut files = files.collect::<Result<Vec<_>>>()?;
        sort_as_duckdb(&mut files);
        Ok(files)
    }

    fn listed(&self, table: &str, store: &AmazonS3, meta: ObjectMeta) -> Result<ListedFile> {
        let url = format!("s3://{}/{}", self.bucket, meta.location);
        let tag = meta.e_tag.filter(|tag| !tag.trim_matches('"').is_empty()).ok_or_else(|| {
            let cause = format!("{url} has no ETag, so a change to it would go unseen");
            file_error(cause, "copy it into the folder")
        })?;
        let name = match meta.location.as_ref()[self.key.as_ref().len()..].trim_start_matches('/') {
            "" => format!("{table}{PARQUET}"),
            below => format!("{table}/{below}"),
        };
        let (path, stamp) = (url.clone().into(), Stamp::of_object(meta.size, &tag));
        let (store, key, last_failure) = (store.clone(), meta.location, Mutex::default());
        let object = Object { store, key, url, tag, bytes: meta.size, last_failure };
        Ok(ListedFile { path, name, stamp, object: Some(Arc::new(object)) })
    }

    fn store(&self) -> Result<AmazonS3> {
        let mut store = locked(&self.store);
        match &*store {
            Some(store) => Ok(store.clone()),
            None => Ok(store.insert(client::connect(&self.bucket)?).clone()),
        }
    }
}

fn is_segment(prefix: &Path, key: &Path) -> bool {
    let below = key.as_ref().strip_prefix(prefix.as_ref()).unwrap_or_default();
    let (folders, file) = below.rsplit_once('/').unwrap_or(("", below));
    key.prefix_matches(prefix)
        && file.ends_with(PARQUET)
        && !is_hidden(file, || false)
        && !folders.split('/').any(|folder| is_hidden(folder, || true))
}

impl Object {
    pub fn read(&self, start: u64, length: usize) -> Result<Bytes> {
        let read = if length == 0 { Ok(Bytes::new()) } else { self.request(start, length) };
        *locked(&self.last_failure) = read.clone().err();
        read
    }

    pub fn last_failure(&self) -> Option<Error> {
        locked(&self.last_failure).clone()
    }

    fn request(&self, start: u64, length: usize) -> Result<Bytes> {
        let options = GetOptions {
            if_match: Some(self.tag.clone()),
            range: Some((start..start + length as u64).into()),
            ..GetOptions::default()
        };
        let (store, key) = (self.store.clone(), self.key.clone());
        let got = client::wait(async move {
            let got = store.get_opts(&key, options).await?;
            Ok::<_, object_store::Error>((got.meta.clone(), got.bytes().await?))
        })?;
        // Not every server heeds If-Match.
        let is_listed = |meta: &ObjectMeta| {
            let tag = meta.e_tag.as_deref().unwrap_or_default();
            tag.trim_matches('"') == self.tag.trim_matches('"') && meta.size == self.bytes
        };
        match got {
            Ok((meta, bytes)) if is_listed(&meta) && bytes.len() == length => Ok(bytes),
            Ok((meta, bytes)) if is_listed(&meta) => {
                let (url, sent) = (&self.url, bytes.len());
                let cause =
                    format!("cannot read {url}: {length} bytes were asked for, and {sent} came");
                Err(file_error(cause, "try again, and check any proxy"))
            }
            Ok(_)
            | Err(
                object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. },
            ) => Err(changed(&self.url)),
            Err(error) => Err(client::failure(&self.url, &error)),
        }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        (&self.url, &self.tag) == (&other.url, &other.tag)
    }
}
