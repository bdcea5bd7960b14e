// Numbers as people read them.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => short.format(number < 10 ? Math.round(number * 10) / 10 : number);
export const exact = (number) => Math.round(number).toLocaleString("en");
export const percent = (share) => `${Number((share * 100).toFixed(1))}%`;
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");

const UNITS = ["B", "KB", "MB", "GB", "TB"];
const powerOf = (number) =>
  Math.min(Math.floor(Math.log2(Math.max(number, 1)) / 10), UNITS.length - 1);

// The size of the unit in which `bytes` shows that number.
export const byteUnit = (number) => 1024 ** powerOf(number);
export const bytes = (number) =>
  `${Number((number / byteUnit(number)).toPrecision(3))} ${UNITS[powerOf(number)]}`;

// The two largest units, such as "3m 20s".
export function duration(seconds) {
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  if (first < 0) return "0s";
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount > 0);
  return shown.map(([amount, unit]) => amount + unit).join(" ");
}
