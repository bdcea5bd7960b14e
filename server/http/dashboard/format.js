// Numbers as people read them.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => short.format(number < 10 ? Math.round(number * 10) / 10 : number);
export const exact = (number) => Math.round(number).toLocaleString("en");
export const percent = (share) => `${Number((share * 100).toFixed(1))}%`;
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");

export function bytes(number) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(number, 1)) / 10), units.length - 1);
  return `${Number((number / 1024 ** power).toPrecision(3))} ${units[power]}`;
}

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
