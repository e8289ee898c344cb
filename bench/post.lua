-- For wrk. Arguments: the file with the body, a bearer token, and each client's mean pause in milliseconds.
function init(arguments)
  wrk.method = "POST"
  wrk.body = io.open(arguments[1]):read("*a")
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = "Bearer " .. arguments[2]
  local pause, number = tonumber(arguments[3]), os.time() * 1000
  if pause > 0 then
    delay = function() return math.random(1, 2 * pause - 1) end
  end
  if wrk.body:find("UNIQUE") then
    request = function()
      number = number + 1
      return wrk.format(nil, nil, nil, (wrk.body:gsub("UNIQUE", number)))
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("rate %f p99 %f errors %d", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
