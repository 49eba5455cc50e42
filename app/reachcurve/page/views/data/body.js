// Files as the body of a request.

/** A `file` goes as it is. With a table of `campaigns` to join, both go in a form. */
export function bodyOf({ file, campaigns }) {
  if (!campaigns) {
    const packed = /\.gz$/i.test(file.name) && { "Content-Encoding": "gzip" };
    return { body: file, headers: { "Content-Type": "application/octet-stream", ...packed } };
  }
  const body = new FormData();
  body.append("responses", file);
  body.append("campaigns", campaigns);
  return { body, headers: {} };
}
