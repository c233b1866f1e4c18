// What is on screen is in the address, so that a reload, the back button and a second tab all work.

const UTF8 = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

export const address = () => Object.fromEntries(location.hash.slice(1).split("&").map((pair) => pair.split("=").map(decode)));
export const linkTo = (place, parts = {}) => `#${asQuery({ workspace: place.path, ...parts })}`;

export function asQuery(parts) {
  const given = Object.entries(parts).filter(([, value]) => value != null && value !== "");
  return given.map(([name, value]) => `${name}=${encode(String(value))}`).join("&");
}

// A byte of a path that is not UTF-8 arrives as a lone surrogate, and goes back as that byte.
function encode(text) {
  const one = (letter) =>
    /^[\udc80-\udcff]$/.test(letter) ? `%${(letter.charCodeAt(0) - 0xdc00).toString(16)}` : encodeURIComponent(letter);
  return [...text].map(one).join("").replaceAll("%2F", "/");
}

function decode(text) {
  const bytes = text.replaceAll("+", " ").replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  return bytes.replace(UTF8, (run) =>
    run.length > 1
      ? new TextDecoder().decode(Uint8Array.from(run, (byte) => byte.charCodeAt(0)))
      : String.fromCharCode(0xdc00 + run.charCodeAt(0)),
  );
}
