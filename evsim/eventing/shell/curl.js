// curl(). Python builds the request and finds its endpoint.
const urlBindings = new WeakMap();
const urlAliasOf = WeakMap.prototype.get.bind(urlBindings);
for (const alias of config.urls) {
  const binding = {};
  urlBindings.set(binding, alias);
  hide(globalThis, alias, binding);
}

// An object crosses as [name, text] pairs, in its own order.
const pairsOf = (object) =>
  keysOf(object).map((name) => {
    const value = object[name];
    return [name, typeof value === "string" ? value : textOf(value)];
  });

function packCurlBody(body, encoding) {
  if (body === undefined || body === null) return null;
  if (typeof body === "string") return { kind: "String", text: body };
  if (isBuffer(body)) return { kind: "ArrayBuffer", text: base64Of(body) };
  return { kind: "Object", text: textOf(body), pairs: encoding === "FORM" ? pairsOf(body) : [] };
}

publish("curl", function curl(method, binding, request = {}) {
  const alias = urlAliasOf(binding);
  if (alias === undefined) throw new CurlError("The second argument must be a URL binding");
  if (!isObject(request)) throw new CurlError("The third argument must be an object");
  const { path, params, headers, body, encoding, redirect, timeout, url_encode_version } = request;
  const response = askJson(CURL, {
    method,
    alias,
    path,
    params: isObject(params) ? pairsOf(params) : params,
    headers,
    body: packCurlBody(body, encoding),
    encoding,
    redirect,
    timeout,
    url_encode_version,
  });
  const received = response.binary ? bufferOf(response.body) : response.body;
  return { status: response.status, headers: response.headers, body: received };
});
