// Drives hop through Shlink's own JavaScript SDK. It expects a new server whose
// base URL is https://go.example.com/s, with the further domain brand.example.com.
// The server keeps visits, and takes places from the headers X-Country and X-City.
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

const { HOP_SHLINK_SDK, HOP_URL, HOP_TOKEN } = process.env;
const load = (file) => import(pathToFileURL(`${HOP_SHLINK_SDK}/node_modules/@shlinkio/shlink-js-sdk/dist/${file}.js`));
const { ShlinkApiClient } = await load('index');
const { FetchHttpClient } = await load('fetch');
const { ErrorType } = await load('api-contract');

const connect = (apiKey) => new ShlinkApiClient(new FetchHttpClient(), { baseUrl: HOP_URL, apiKey });
const api = connect(HOP_TOKEN);
const codes = async (params) => (await api.listShortUrls(params)).data.map((link) => link.shortCode);
const visit = async (code, agent) => (await fetch(`${HOP_URL}/${code}`, { redirect: 'manual', headers: { 'User-Agent': agent } })).headers.get('Location');
const person = 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0';

const health = await connect('').health();
assert.equal(health.status, 'pass');
assert.match(health.version, /^\d+\.\d+\.\d+$/);
await assert.rejects(connect('').listTags(), { type: ErrorType.INVALID_AUTHORIZATION, status: 401 });
await assert.rejects(connect('wrong').listTags(), { type: ErrorType.INVALID_API_KEY, status: 401 });

const { dateCreated, ...guide } = await api.createShortUrl({
  longUrl: 'https://example.com/guide', customSlug: 'docs/guide', title: 'Guide <1>', tags: ['docs', 'en'],
  validSince: '2020-01-01T01:00:00+01:00', validUntil: '2999-01-01T00:00:00.000Z', maxVisits: 5,
});
assert.match(dateCreated, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$/);
assert.deepEqual(guide, {
  shortCode: 'docs/guide', shortUrl: 'https://go.example.com/s/docs/guide', longUrl: 'https://example.com/guide',
  visitsSummary: { total: 0, nonBots: 0, bots: 0 }, tags: ['docs', 'en'],
  meta: { validSince: '2020-01-01T00:00:00+00:00', validUntil: '2999-01-01T00:00:00+00:00', maxVisits: 5 },
  domain: null, title: 'Guide <1>', crawlable: false, forwardQuery: true, hasRedirectRules: false,
});
assert.deepEqual(await api.getShortUrl(guide), { dateCreated, ...guide });

// The web client's form holds the length as a string.
const long = await api.createShortUrl({ longUrl: 'https://example.com/long', tags: [], shortCodeLength: '12', title: 'First' });
assert.equal(long.shortCode.length, 12);
assert.equal((await api.createShortUrl({ longUrl: long.longUrl, findIfExists: true })).shortCode, long.shortCode);

const branded = await api.createShortUrl({ longUrl: 'https://example.com/brand', customSlug: 'café', domain: 'brand.example.com', tags: ['en'] });
assert.equal((await api.getShortUrl(branded)).shortUrl, 'https://brand.example.com/s/caf%C3%A9');
await assert.rejects(api.getShortUrl({ shortCode: 'café' }), { type: ErrorType.INVALID_SHORTCODE, status: 404, shortCode: 'café' });
await assert.rejects(api.createShortUrl({ longUrl: 'https://example.com', customSlug: 'docs/guide' }), { type: ErrorType.INVALID_SLUG, status: 400, customSlug: 'docs/guide' });
await assert.rejects(api.createShortUrl({ longUrl: 'javascript:0' }), { type: ErrorType.INVALID_ARGUMENT, invalidElements: ['longUrl'] });

assert.equal(await visit(`${long.shortCode}?a=1`, person), 'https://example.com/long?a=1');
await visit(long.shortCode, 'Googlebot/2.1');
await visit(guide.shortCode, person);
assert.deepEqual((await api.getShortUrl(long)).visitsSummary, { total: 2, nonBots: 1, bots: 1 });
assert.deepEqual(await api.getVisitsOverview(), { nonOrphanVisits: { total: 3, nonBots: 2, bots: 1 }, orphanVisits: { total: 0, nonBots: 0, bots: 0 } });

const second = await api.listShortUrls({ page: '2', itemsPerPage: 2 });
assert.deepEqual(second.pagination, { currentPage: 2, pagesCount: 2, itemsPerPage: 2, itemsInCurrentPage: 1, totalItems: 3 });
assert.equal(second.data[0].shortCode, 'docs/guide');
assert.deepEqual(await codes({ orderBy: { field: 'visits', dir: 'DESC' } }), [long.shortCode, 'docs/guide', 'café']);
assert.deepEqual(await codes({ tags: ['en', 'docs'], tagsMode: 'all', searchTerm: 'GUIDE', excludePastValidUntil: true }), ['docs/guide']);

assert.deepEqual((await api.listTags()).data, ['docs', 'en']);
assert.deepEqual((await api.tagsStats()).data[1], { tag: 'en', shortUrlsCount: 2, visitsSummary: { total: 1, nonBots: 1, bots: 0 } });
assert.deepEqual((await api.listDomains()).data.map((d) => [d.domain, d.isDefault, d.redirects.baseUrlRedirect]),
  [['go.example.com', true, null], ['brand.example.com', false, 'https://example.com/home']]);

const edited = await api.updateShortUrl(guide, { longUrl: 'https://example.com/v2', title: null, maxVisits: null, forwardQuery: false, crawlable: false });
assert.deepEqual([edited.title, edited.tags, edited.meta], [null, guide.tags, { ...guide.meta, maxVisits: null }]);
assert.equal(await visit('docs/guide?a=1', person), 'https://example.com/v2');

assert.deepEqual(await api.getShortUrlRedirectRules(guide), { defaultLongUrl: edited.longUrl, redirectRules: [] });
const conditions = [{ type: 'device', matchKey: null, matchValue: 'linux' }, { type: 'query-param', matchKey: 'a', matchValue: '1' }];
await api.setShortUrlRedirectRules(guide, { redirectRules: [{ longUrl: 'https://example.com/linux', conditions }] });
assert.deepEqual((await api.getShortUrlRedirectRules(guide)).redirectRules, [{ longUrl: 'https://example.com/linux', priority: 1, conditions }]);
assert.equal(await visit('docs/guide?a=1', person), 'https://example.com/linux');
assert.equal(await visit('docs/guide?a=2', person), 'https://example.com/v2');

const placed = { 'User-Agent': person, 'X-Country': 'GB', 'X-City': 'London', Referer: 'https://news.example.org/story' };
await fetch(`${HOP_URL}/${long.shortCode}`, { redirect: 'manual', headers: placed });
const { data: [{ date, ...latest }, bot], pagination } = await api.getShortUrlVisits(long, { page: 1, itemsPerPage: 2 });
assert.deepEqual(pagination, { currentPage: 1, pagesCount: 2, itemsPerPage: 2, itemsInCurrentPage: 2, totalItems: 3 });
assert.deepEqual(latest, {
  referer: 'https://news.example.org/', userAgent: '(Linux) Firefox/0', potentialBot: false, visitedUrl: long.shortUrl,
  visitLocation: {
    countryCode: 'GB', countryName: 'United Kingdom', regionName: null, cityName: 'London', latitude: null, longitude: null, timezone: null, isEmpty: false,
  },
});
assert.deepEqual([bot.potentialBot, bot.referer, bot.visitLocation], [true, '', null]);
assert.equal((await api.getShortUrlVisits(long, { page: 2, itemsPerPage: 2 })).data.length, 1);
const totals = await Promise.all([
  api.getShortUrlVisits(long, { excludeBots: true, endDate: date }), api.getShortUrlVisits(guide), api.getShortUrlVisits(branded),
  api.getTagVisits('en'), api.getTagVisits('en', { domain: 'brand.example.com' }),
  api.getDomainVisits('DEFAULT'), api.getDomainVisits('go.example.com'), api.getDomainVisits('brand.example.com'),
  api.getNonOrphanVisits({ startDate: '2020-01-01T00:00:00+01:00' }), api.getNonOrphanVisits({ startDate: '2999-01-01T00:00:00Z' }),
  api.getNonOrphanVisits({ endDate: '2020-01-01T00:00:00Z' }), api.getOrphanVisits({ type: 'base_url' }),
]);
assert.deepEqual(totals.map((list) => list.pagination.totalItems), [2, 4, 0, 4, 0, 7, 7, 0, 7, 0, 0, 0]);
await assert.rejects(api.getShortUrlVisits({ shortCode: 'nothing' }), { type: ErrorType.INVALID_SHORTCODE, status: 404 });

for (const call of [
  () => api.deleteShortUrlVisits(guide), () => api.deleteOrphanVisits(),
  () => api.deleteTags(['en']), () => api.editTag({ oldName: 'en', newName: 'de' }), () => api.editDomainRedirects({ domain: 'brand.example.com' }),
]) {
  await assert.rejects(call, { status: 501, detail: /hop/ });
}
await assert.rejects(api.mercureInfo(), { type: ErrorType.MERCURE_NOT_CONFIGURED });

await api.deleteShortUrl(guide);
await api.deleteShortUrl(branded);
await assert.rejects(api.deleteShortUrl(guide), { type: ErrorType.INVALID_SHORTCODE });
await assert.rejects(api.updateShortUrl(guide, { title: 'Back' }), { type: ErrorType.INVALID_SHORTCODE });
assert.deepEqual(await codes(), [long.shortCode]);
console.log('done');
