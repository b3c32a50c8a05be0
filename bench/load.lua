-- The requests for wrk. Arguments: the kind of load, a file of seven-character
-- codes, a file of header blocks, a number that differs from run to run, how many
-- requests the earlier runs sent, and a token.

local kind, codes, blocks, run, first, token
local sent, total = 0, 0
redirects = 0

local function slurp(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

local function visit(extra)
  sent = sent + 1
  local at = (first + sent) % total * 7
  return "GET /" .. codes:sub(at + 1, at + 7) .. blocks[(run * 7919 + sent) % #blocks + 1] .. extra
end

-- Each block ends inside its User-Agent line.
local loads = {
  visit = function() return visit("\r\n\r\n") end,
  connect = function() return visit("\r\nConnection: close\r\n\r\n") end,
  agents = function() return visit(" Build/" .. run .. "." .. sent .. "\r\n\r\n") end,
  create = function()
    sent = sent + 1
    local body = '{"url":"https://example.com/articles/' .. run .. "/" .. sent .. '?utm_source=newsletter"}'
    return "POST /api/v1/links HTTP/1.1\r\nHost: go.example.com\r\nAuthorization: Bearer " .. token ..
      "\r\nContent-Type: application/json\r\nContent-Length: " .. #body .. "\r\n\r\n" .. body
  end,
  -- wrk asks for one request that it never sends. After the million, none is counted.
  million = function()
    if sent <= 1000000 then return visit("\r\n\r\n") end
    return "GET /-/health HTTP/1.1\r\nHost: go.example.com\r\n\r\n"
  end,
}

function init(args)
  kind, codes, run, first, token = args[1], slurp(args[2]), tonumber(args[4]), tonumber(args[5]), args[6]
  total, blocks = #codes / 7, {}
  for block in slurp(args[3]):gmatch("[^|]+") do blocks[#blocks + 1] = block end
  if kind == "million" then
    response = function(status)
      if status == 302 then redirects = redirects + 1 end
      if redirects == 1000000 then wrk.thread:stop() end
    end
  end
  collectgarbage()
end

function request() return loads[kind]() end

local worker
function setup(thread) worker = thread end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("RESULT %d %d %d %d %d %d %d\n", summary.requests, summary.duration,
    latency:percentile(99), latency.max, e.status, e.connect + e.read + e.write + e.timeout, worker:get("redirects")))
end
