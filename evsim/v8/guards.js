// Refuses what would make V8 abort the whole process, or run code outside any call.
function checkLength(arrayLike) {
  if (arrayLike?.length > config.arrayLength) {
    throw new RangeError(`Invalid array length: evsim allows ${config.arrayLength} elements`);
  }
}

{
  const { fill } = Array.prototype;
  const { from } = Array;
  hide(Array.prototype, "fill", function () {
    checkLength(this);
    return apply(fill, this, arguments);
  });
  hide(Array, "from", function (items) {
    checkLength(items);
    return apply(from, this, arguments);
  });
}

delete Atomics.waitAsync;
hide(FinalizationRegistry.prototype, "register", () => {});
for (const name of ["compile", "instantiate"]) {
  hide(WebAssembly, name, () => {
    throw new Error(`evsim does not model WebAssembly.${name}. Use new WebAssembly.Module().`);
  });
}
