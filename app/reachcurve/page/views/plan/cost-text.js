// Costs as the text of a table that POST /costs reads back unchanged.

// The server would trim or refuse these as plain cells; it takes any id as a JSON list of one.
const FRAGILE = /^[\s'[#]|\s$|\p{Cc}|\dE\+|^(grand |sub)?totals?:?$|^sum$/iu;

function cell(id) {
  const text = FRAGILE.test(id) ? JSON.stringify([id]) : id;
  return /[",;|]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// A fourth decimal leaves no doubt that 1.250 is not a thousand and more.
const price = (cost) => (/^\d{1,3}\.\d{3}$/.test(cost) ? `${cost}0` : cost);

/** `rows` are pairs of an id and its cost, which may be empty. */
export const costText = (rows) => ["source,cost", ...rows.map(([id, cost]) => `${cell(id)},${price(cost)}`)].join("\n");
