import type { Locator, StoreRef } from './store';
import { vtcodeLocator } from './vtcode/locator';

// Apart from the registry, so that the extension host loads no store's code.
const locators: Locator[] = [vtcodeLocator];

export const watchPatterns = locators.map(({ watch }) => watch);

export async function findStores(folder: string): Promise<StoreRef[]> {
  const found = await Promise.all(locators.map((locator) => locator.find(folder)));
  return found.filter((ref) => ref !== null);
}
