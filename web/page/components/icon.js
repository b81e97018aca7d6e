/** Status icons, so that no status depends on colour alone. */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const CIRCLE = "M2 12a10 10 0 1 0 20 0a10 10 0 1 0-20 0";

const ICON_PATHS = {
  success: `${CIRCLE}M7.5 12.5l3 3l6-7`,
  failure: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM8.5 8.5l7 7M15.5 8.5l-7 7",
  warning: "M12 3l10 18H2zM12 10v5M12 18v.1",
  unchecked: `${CIRCLE}M5 5l14 14`,
  key: "M3 16a5 5 0 1 0 10 0a5 5 0 1 0-10 0M11.5 12.5L21 3M17 7l3 3",
  neutral: `${CIRCLE}M9 9.5a3 3 0 1 1 4.5 2.6c-1 .6-1.5 1-1.5 2M12 17.5v.1`,
};

/**
 * Selects an icon and, through the attribute `data-tone`, a colour.
 * @typedef {keyof typeof ICON_PATHS} Tone
 */

/**
 * Returns the decorative icon of `tone`.
 * @param {Tone} tone
 */
export function createIcon(tone) {
  const icon = document.createElementNS(SVG_NAMESPACE, "svg");
  const path = document.createElementNS(SVG_NAMESPACE, "path");
  icon.setAttribute("class", "icon");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICON_PATHS[tone]);
  icon.append(path);
  return icon;
}
