import {
  createButton,
  createDescriptionList,
  createElement,
  createField,
  createForm,
  createTextInput,
  setChildren,
} from "../util/dom.js";
import { renderUntrustedText } from "../util/untrusted_text.js";
import { FileField } from "./file_field.js";

/** @import { ErrorField, OpenRequest } from "../worker/types.js" */
/** @import { ItemReader } from "./file_field.js" */

/** The evidence, the trusted keys, the witness policy and the period. Collapses to a summary. */
export class InputForm {
  #evidence;
  #keys;
  #witnessPolicy;
  #since = createTextInput({ name: "since", placeholder: "YYYY-MM-DD" });
  #until = createTextInput({ name: "until", placeholder: "YYYY-MM-DD" });
  #maxDelay = createTextInput({ name: "maxDelay", placeholder: "24h" });
  #periodInputs = { since: this.#since, until: this.#until, maxDelay: this.#maxDelay };
  #periodError = createElement("p", { role: "alert", class: "error" });
  #submitButton = createElement("button", { type: "submit", class: "primary" }, "Verify");
  #collapsedView = createElement("div", { class: "input-summary", hidden: true });
  #form;
  #onSubmit;
  element;

  /**
   * @param {() => void} onChange Called synchronously whenever an input changes.
   * @param {() => unknown} onSubmit
   */
  constructor(onChange, onSubmit) {
    const handleChange = () => {
      this.#clearPeriodError();
      this.#expand();
      onChange();
    };
    this.#onSubmit = onSubmit;
    this.#evidence = new FileField({
      name: "evidence",
      title: "Evidence",
      hint: "Logs, receipts, directories or archives (zip, tar.gz).",
      pickLabel: "Choose files",
      pasteLabel: "Paste a receipt",
      pastedFileName: "pasted.json",
      acceptsDirectories: true,
      onChange: handleChange,
    });
    this.#keys = new FileField({
      name: "keys",
      title: "Trusted keys",
      hint: "The recorder's public key, obtained separately from the evidence.",
      pickLabel: "Choose key files",
      pasteLabel: "Paste a key",
      pastedFileName: "pasted-key",
      onChange: handleChange,
    });
    this.#witnessPolicy = new FileField({
      name: "witnessPolicy",
      title: "Witness policy (optional)",
      hint: "Without one, time and completeness rest on the key's holder.",
      pickLabel: "Choose a policy file",
      pasteLabel: "Paste a policy",
      pastedFileName: "pasted-policy",
      isSingleFile: true,
      onChange: handleChange,
    });
    const periodField = createElement(
      "fieldset",
      { class: "period" },
      createElement("legend", {}, "Period (optional)"),
      createElement("p", { class: "muted" }, "In UTC. Findings call these --since, --until and --max-delay."),
      createElement(
        "div",
        { class: "field-row" },
        createField("From (inclusive)", this.#since),
        createField("Until (exclusive)", this.#until),
        createField("Maximum witness delay", this.#maxDelay),
      ),
      this.#periodError,
    );
    periodField.addEventListener("input", handleChange);
    this.#form = createForm(
      { class: "input-form" },
      onSubmit,
      this.#evidence.element,
      this.#keys.element,
      this.#witnessPolicy.element,
      periodField,
      createElement("div", { class: "actions" }, this.#submitButton),
    );
    this.element = createElement("section", { "aria-label": "Inputs" }, this.#form, this.#collapsedView);
  }

  /** @returns {Promise<OpenRequest>} */
  async buildRequest() {
    const [evidence, keys, [witnessPolicy]] = await Promise.all([
      this.#evidence.getFiles(),
      this.#keys.getFiles(),
      this.#witnessPolicy.getFiles(),
    ]);
    const periodEntries = Object.entries(this.#periodInputs).map(([name, input]) => [name, input.value.trim()]);
    const period = Object.fromEntries(periodEntries.filter(([, value]) => value !== ""));
    return { evidence, keys, ...(witnessPolicy && { witnessPolicy }), ...period };
  }

  /**
   * Reports a change for a drop or a paste on `target`, and returns the function that adds its text
   * or items to the field that contains `target`. Anywhere else they are evidence, and never a key.
   * While the form is collapsed, they replace the evidence and are verified immediately.
   * @param {EventTarget | null} target
   * @returns {(content: string | ItemReader) => Promise<void>}
   */
  beginTransfer(target) {
    const isReplacement = this.#form.hidden;
    const field = this.#findField(target);
    if (isReplacement) field.clear();
    else field.notifyChange();
    return async (content) => {
      if (typeof content === "string") field.setText(content);
      else if (!(await field.addItems(content))) return;
      if (isReplacement) this.#onSubmit();
    };
  }

  /**
   * Highlights the field that would receive a drop on `target`, or none if `target` is null.
   * @param {EventTarget | null} target
   */
  highlightDropTarget(target) {
    for (const field of [this.#evidence, this.#keys, this.#witnessPolicy]) {
      field.element.classList.toggle("drop-target", target !== null && field === this.#findField(target));
    }
  }

  /**
   * Shows `message` beside the control for `fieldName`. Returns false if there is no such control.
   * @param {ErrorField} fieldName
   * @param {string} message
   */
  showError(fieldName, message) {
    if (fieldName === "since" || fieldName === "until" || fieldName === "maxDelay") {
      const input = this.#periodInputs[fieldName];
      setChildren(this.#periodError, renderUntrustedText(message));
      input.ariaInvalid = "true";
      input.focus();
      return true;
    }
    /** @type {Partial<Record<ErrorField, FileField>>} */
    const fields = { evidence: this.#evidence, keys: this.#keys, witnessPolicy: this.#witnessPolicy };
    const field = fields[fieldName];
    field?.showError(message);
    field?.focus();
    return field !== undefined;
  }

  clearErrors() {
    for (const field of [this.#evidence, this.#keys, this.#witnessPolicy]) field.clearError();
    this.#clearPeriodError();
  }

  #clearPeriodError() {
    for (const input of Object.values(this.#periodInputs)) input.ariaInvalid = null;
    this.#periodError.replaceChildren();
  }

  /** Replaces the form with a summary of its values. */
  collapse() {
    const since = this.#since.value.trim();
    const until = this.#until.value.trim();
    /** @type {[string, string][]} */
    const entries = [
      ["Evidence", this.#evidence.describeSelection()],
      ["Trusted keys", this.#keys.describeSelection() || "none"],
      ["Witness policy", this.#witnessPolicy.describeSelection() || "none"],
      ["Period", [since && `from ${since}`, until && `until ${until}`].join(" ").trim() || "all"],
    ];
    if (this.#maxDelay.value.trim() !== "") entries.push(["Maximum witness delay", this.#maxDelay.value]);
    setChildren(
      this.#collapsedView,
      ...entries.map(([term, value]) => createDescriptionList([[term, renderUntrustedText(value)]])),
      createButton("Change inputs", () => {
        this.#expand();
        this.#evidence.focus();
      }),
    );
    this.#form.hidden = true;
    this.#collapsedView.hidden = false;
  }

  focusKeyField() {
    this.#expand();
    this.#keys.focus();
  }

  #expand() {
    this.#form.hidden = false;
    this.#collapsedView.hidden = true;
  }

  /** @param {EventTarget | null} target */
  #findField(target) {
    const node = target instanceof Node ? target : null;
    return [this.#keys, this.#witnessPolicy].find((field) => field.element.contains(node)) ?? this.#evidence;
  }
}
