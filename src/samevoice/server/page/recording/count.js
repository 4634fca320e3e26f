// The number of speakers, as a user types it.
import { askText } from "../widgets/dialogs.js";

export const faultOfCount = (text) =>
  !/^([1-9]\d?|100)?$/.test(text.trim()) && "The number of speakers is a whole number from 1 to 100. Leave it empty to have them counted.";

// Resolves to "" for "count them", and to null if cancelled.
export const askCount = (text) => askText({ title: "How many people speak?", text, label: "Speakers", action: "Redo", faultOf: faultOfCount });
