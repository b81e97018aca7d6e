import { createButton, createElement, createField, createForm, createTextInput } from "../util/dom.js";
import { formatNumber, formatTime, OPERATION_KEYS, OPERATION_LABELS } from "../util/format.js";
import { formatUntrustedText } from "../util/untrusted_text.js";

/** @import { Facet, Filter, OperationCounts, Summary, Verdict } from "../worker/types.js" */

/** @type {Verdict[]} */
const UNVERIFIED_VERDICTS = ["INVALID", "UNTRUSTED"];
const OPTION_LABEL_MAX_LENGTH = 80;

/**
 * A drop-down list whose first option selects everything.
 * @template {string} Value
 */
class FacetSelect {
  #values;
  element;

  /**
   * @param {string} name
   * @param {{value: Value, label: string, count: number}[]} choices
   */
  constructor(name, choices) {
    this.#values = choices.map((choice) => choice.value);
    const options = choices.map(({ label, count }) => new Option(`${label} (${formatNumber(count)})`));
    this.element = createElement("select", { name }, new Option("All"), ...options);
  }

  /** Returns the selected value as an array, which is empty for "All". */
  getValues() {
    const value = this.#values[this.element.selectedIndex - 1];
    return value === undefined ? [] : [value];
  }

  /** @param {Value} value */
  selectValue(value) {
    this.element.selectedIndex = this.#values.indexOf(value) + 1;
  }
}

/**
 * @param {string} name
 * @param {Facet[]} facets
 */
function createNameSelect(name, facets) {
  const choices = facets.map(({ name: value, count }) => {
    const label = value.length > OPTION_LABEL_MAX_LENGTH ? `${value.slice(0, OPTION_LABEL_MAX_LENGTH)}…` : value;
    return { value, label: formatUntrustedText(label), count };
  });
  return new FacetSelect(name, choices.sort((first, second) => first.value.localeCompare(second.value, "en")));
}

/** The content search and the filters of the receipt table. */
export class FilterForm {
  #search = createTextInput({ name: "search", type: "search", placeholder: "Text in a request or a reply" });
  #since = createTextInput({ name: "filterSince", placeholder: "YYYY-MM-DD hh:mm" });
  #until = createTextInput({ name: "filterUntil", placeholder: "YYYY-MM-DD hh:mm" });
  #operation;
  #verdict;
  #server;
  #tool;
  #actor;
  element;

  /**
   * @param {Summary} summary
   * @param {() => unknown} onChange Called when the user applies a filter.
   */
  constructor({ operations, verdicts, facets }, onChange) {
    const operationChoices = OPERATION_KEYS.map((value) => ({
      value,
      label: OPERATION_LABELS[value],
      count: operations[value],
    }));
    const verdictCounts = /** @type {[Verdict, number][]} */ (Object.entries(verdicts));
    this.#operation = new FacetSelect("operation", operationChoices);
    this.#verdict = new FacetSelect(
      "verdict",
      verdictCounts.map(([value, count]) => ({ value, label: value, count })),
    );
    this.#server = createNameSelect("server", facets.servers);
    this.#tool = createNameSelect("tool", facets.tools);
    this.#actor = createNameSelect("actor", facets.actors);
    this.element = createForm(
      { class: "filters", role: "search", "aria-label": "Filter receipts" },
      onChange,
      createElement(
        "div",
        { class: "search-row" },
        createField("Search content", this.#search),
        createElement("button", { type: "submit", class: "primary" }, "Search"),
        createButton("Clear filters", () => {
          this.element.reset();
          onChange();
        }),
      ),
      createField("Outcome", this.#operation.element),
      createField("Verdict", this.#verdict.element),
      createField("Server", this.#server.element),
      createField("Tool", this.#tool.element),
      createField("Actor", this.#actor.element),
      createField("From (UTC)", this.#since),
      createField("Until (exclusive)", this.#until),
    );
    this.element.addEventListener("change", (event) => {
      // "Not verified" is defined by verdicts, so it cannot be combined with another verdict filter.
      if (this.#operation.getValues().includes("unverified") && this.#verdict.getValues().length > 0) {
        const other = event.target === this.#verdict.element ? this.#operation : this.#verdict;
        other.element.selectedIndex = 0;
      }
      onChange();
    });
    // The search box's clear button fires only an input event.
    this.#search.addEventListener("input", () => {
      if (this.#search.value === "") onChange();
    });
  }

  /** @returns {Filter} */
  getFilter() {
    const operations = this.#operation.getValues();
    const since = this.#since.value.trim();
    const until = this.#until.value.trim();
    const search = this.#search.value;
    return {
      operations: operations.filter((operation) => operation !== "unverified"),
      verdicts: operations.includes("unverified") ? UNVERIFIED_VERDICTS : this.#verdict.getValues(),
      servers: this.#server.getValues(),
      tools: this.#tool.getValues(),
      actors: this.#actor.getValues(),
      ...(since && { since }),
      ...(until && { until }),
      ...(search && { search }),
    };
  }

  /**
   * Clears every filter, and selects `operation`.
   * @param {keyof OperationCounts} operation
   */
  selectOperation(operation) {
    this.element.reset();
    this.#operation.selectValue(operation);
  }

  /**
   * Sets the time filter to the RFC 3339 timestamps `since` and `until`.
   * @param {string} since
   * @param {string} until
   */
  selectPeriod(since, until) {
    const formatBound = (/** @type {string} */ time) => (/\.\d*[1-9]/.test(time) ? time : formatTime(time));
    this.#since.value = formatBound(since);
    this.#until.value = formatBound(until);
  }
}
