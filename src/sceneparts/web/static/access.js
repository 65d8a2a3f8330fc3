// The token stays in local storage, which belongs to this port alone. A cookie would also be sent
// to any other account's server on this computer.
const address = new URL(location);
if (address.searchParams.has("token")) {
  // One that the server refused must not displace one that works.
  if (!document.getElementById("refusal")) localStorage.setItem("token", address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/** `fetch`, with the token. */
export function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` };
  return fetch(path, { ...options, headers });
}

/** An image cannot send the token itself, so it is given the bytes of a response. */
export async function fill(image, response) {
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(await response.blob());
  return image;
}
