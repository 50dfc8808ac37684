//! Lists every object under a prefix exactly once, or fails.
//!
//! `object_store` takes any XML without a continuation token for the last page, even one that
//! says `IsTruncated`, or an error sent with status 200. So each page is checked before it gets there.

use std::collections::HashSet;
use std::io;

use async_trait::async_trait;
use object_store::aws::AmazonS3;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ClientOptions, ObjectMeta};
use quick_xml::Reader;
use quick_xml::events::Event;

/// Why a listing cannot be taken for all of a table's objects.
#[derive(Debug, thiserror::Error)]
pub enum BadListing {
    #[error("its listing is cut off, with no token for the rest")]
    CutOff,
    #[error("the answer is not a whole listing")]
    Malformed,
    #[error("its listing repeats itself")]
    Repeats,
    #[error("its listing leaves out what is in folders")]
    Shallow,
}

/// The objects under `prefix` that are `wanted`.
pub async fn list(
    store: &AmazonS3,
    prefix: &Path,
    wanted: impl Fn(&Path) -> bool,
) -> object_store::Result<Vec<ObjectMeta>> {
    let bad = |why: BadListing| object_store::Error::Generic { store: "S3", source: why.into() };
    let folder = (!prefix.as_ref().is_empty()).then(|| format!("{prefix}/"));
    let (mut objects, mut keys, mut tokens) = (Vec::new(), HashSet::new(), HashSet::new());
    let mut page_token = None;
    loop {
        let options = PaginatedListOptions { page_token, ..Default::default() };
        let page = store.list_paginated(folder.as_deref(), options).await?;
        if !page.result.common_prefixes.is_empty() {
            return Err(bad(BadListing::Shallow));
        }
        for object in page.result.objects.into_iter().filter(|it| wanted(&it.location)) {
            if !keys.insert(object.location.clone()) {
                return Err(bad(BadListing::Repeats));
            }
            objects.push(object);
        }
        let Some(token) = page.page_token.filter(|it| !it.is_empty()) else { return Ok(objects) };
        if !tokens.insert(token.clone()) {
            return Err(bad(BadListing::Repeats));
        }
        page_token = Some(token);
    }
}

/// Makes the usual client, with a check of each page of a listing.
#[derive(Debug)]
pub struct CheckingConnector;

#[derive(Debug)]
struct CheckingClient(HttpClient);

impl HttpConnector for CheckingConnector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(CheckingClient(ReqwestConnector::default().connect(options)?)))
    }
}

#[async_trait]
impl HttpService for CheckingClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_listing = request.uri().query().is_some_and(|it| it.contains("list-type="));
        let response = self.0.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await?;
        check_page(&body).map_err(|why| HttpError::new(HttpErrorKind::Decode, why))?;
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

fn check_page(xml: &[u8]) -> Result<(), BadListing> {
    let page = Page::read(xml).map_err(|_| BadListing::Malformed)?;
    if page.has_more && !page.has_token {
        Err(BadListing::CutOff)
    } else if page.stated_keys.is_some_and(|stated| stated > page.keys) {
        Err(BadListing::Malformed)
    } else {
        Ok(())
    }
}

#[derive(Default)]
struct Page {
    has_more: bool,
    has_token: bool,
    stated_keys: Option<usize>,
    keys: usize,
}

impl Page {
    fn read(xml: &[u8]) -> io::Result<Page> {
        let mut reader = Reader::from_str(str::from_utf8(xml).map_err(io::Error::other)?);
        let (mut page, mut is_inside) = (Page::default(), false);
        loop {
            match reader.read_event().map_err(io::Error::other)? {
                Event::Start(tag) if is_inside => {
                    let text = reader.read_text(tag.name()).map_err(io::Error::other)?;
                    page.take(tag.local_name().as_ref(), text.trim());
                }
                Event::Start(tag) if tag.local_name().as_ref() == b"ListBucketResult" => {
                    is_inside = true
                }
                Event::End(_) => return Ok(page),
                Event::Start(_) | Event::Eof => return Err(io::ErrorKind::InvalidData.into()),
                _ => {}
            }
        }
    }

    fn take(&mut self, element: &[u8], text: &str) {
        match element {
            b"IsTruncated" => self.has_more |= !(text.eq_ignore_ascii_case("false") || text == "0"),
            // From a server that knows only the first version of the request.
            b"NextMarker" => self.has_more |= !text.is_empty(),
            b"NextContinuationToken" => self.has_token = !text.is_empty(),
            b"KeyCount" => self.stated_keys = text.parse().ok(),
            b"Contents" | b"CommonPrefixes" => self.keys += 1,
            _ => {}
        }
    }
}
